"""A source that stores an event every so often: `heartbeat = "10s"` in a `[sources.NAME]` table."""

import time
from threading import Event, Thread

from farpam.service.problems import Problem
from farpam.service.sources import SourceKind
from farpam.service.sources.posts import parse_post
from farpam_core.errors import FarpamError, OptionError
from farpam_core.options.declare import Options, option
from farpam_core.options.values import positive_seconds


class HeartbeatOptions(Options):
    heading = "A heartbeat"

    heartbeat: float | None = option(positive_seconds, "DURATION", "Store an event this often.")


class HeartbeatSource(SourceKind):
    table_options = HeartbeatOptions

    def __init__(self, daemon):
        super().__init__(daemon)
        self._stopping = Event()
        self._problems = []

    @staticmethod
    def check(config):
        if any(options.heartbeat > 3600 for options in config.source_tables(HeartbeatOptions).values()):
            raise OptionError("`heartbeat` must be an hour or less")

    def start(self):
        self._stopping = Event()
        self._problems = []
        for name, options in self.daemon.config.source_tables(HeartbeatOptions).items():
            problem = Problem(f"source {name}", "import")
            self._problems.append(problem)
            arguments = (self.daemon.config.source(name), options.heartbeat, problem, self._stopping)
            Thread(target=self._beat, args=arguments).start()

    def reload(self):
        self.stop()
        self.start()

    def stop(self):
        self._stopping.set()

    def problems(self):
        return self._problems

    def _beat(self, source, seconds, problem, stopping):
        while not stopping.wait(seconds):
            body = f"entity,event,time\n{source.name},beat,{time.time()}\n".encode()
            try:
                self.daemon.post(source, parse_post(body, "csv", source)).result()
            except FarpamError as error:
                if not stopping.is_set():
                    problem.report(error)
            else:
                problem.clear()
