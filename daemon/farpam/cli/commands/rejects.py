"""The question `rejects`, with one option more, which deletes them."""

from typing import Any

import click

from farpam.cli.messages import note
from farpam.cli.options import given_values
from farpam.cli.output import write_fields
from farpam.cli.questions import QuestionCommand
from farpam.questions.rejects import QUESTION
from farpam.service.config import config_of_store, state_of
from farpam_core.errors import OptionError
from farpam_core.messages import counted
from farpam_core.options.declare import Options


class RejectsCommand(QuestionCommand):
    def answer(self, **values: Any) -> None:
        if not values["clear"]:
            super().answer(**values)
            return
        from farpam.service.admin import carry_out

        given = given_values(QUESTION.specs, values)
        if given:
            raise OptionError("`clear` deletes all rejects, so it does not go with `{name}`", name=min(given))
        state = state_of(values["state"], values["config"])
        answer = carry_out("clear-rejects", Options(), config_of_store(state.folder))
        if values["format"] != "table":
            write_fields(answer, values["format"])
        note(f"Cleared {counted(answer['cleared'], 'reject')}.")


command = RejectsCommand(QUESTION)
command.params.append(
    click.Option(["--clear"], is_flag=True, help="Delete all rejects, and count from zero again.")
)
