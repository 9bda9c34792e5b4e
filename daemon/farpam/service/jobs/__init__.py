"""Mining: each job has a worker, which follows the store and publishes snapshots.

In the daemon:

    supervisor  keeps a runner for each job of the configuration
    runner      asks one worker for rounds of mining, and restarts it

In the worker:

    process     its loop, and the messages that it exchanges with the runner
    publisher   mines a replica of the store, and writes snapshots and checkpoints
"""
