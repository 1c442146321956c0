import sys


def main() -> int:
    # The hook bypasses the argument parser, which is slow to load and whose exit status 2 would erase the prompt.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        from selfmodel_client.integrations import hook

        return hook.main()
    from selfmodel_client import cli

    return cli.main(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
