import gc
import os
import sys


def main() -> int:
    # The hook bypasses the argument parser, which is slow to load and whose exit status 2 would erase the prompt.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        # A prompt is waiting, and such a short process gains nothing from collecting garbage or tidying up at exit.
        gc.disable()
        from selfmodel_client.integrations import hook

        os._exit(hook.main(sys.argv[2:]))
    from selfmodel_client.cli import parser

    return parser.main(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
