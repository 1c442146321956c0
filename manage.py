#!/usr/bin/env python
from selfmodel_site.cli import main

if __name__ == "__main__":
    main()
