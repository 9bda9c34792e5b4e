"""Where the command starts. Even its first import comes after Ctrl-C is provided for."""

import sys


def main() -> None:
    try:
        from farpam.interrupts import handle_ctrl_c

        handle_ctrl_c()

        from farpam.cli.main import run_command

        run_command()
    except KeyboardInterrupt:
        sys.exit(130)  # as a shell reports SIGINT


if __name__ == "__main__":
    main()
