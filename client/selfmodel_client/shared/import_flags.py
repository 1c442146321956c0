"""The flags of an import, which the client's command and the server's both take."""

from argparse import ArgumentParser


def add_import_flags(parser: ArgumentParser) -> None:
    flag = parser.add_argument
    flag("files", nargs="+", metavar="FILE", help="a test report, an eval's results, a table or a folder")
    flag("--dry-run", action="store_true", help="show what would be stored")
    flag("--run", metavar="NAME", help="take the file as one run of this name")
    flag("--domain", metavar="NAME", help="of every row")
    flag("--column", action="append", metavar="FIELD=SOURCE", help="SOURCE may be a dotted path")
    flag("--label", action="append", metavar="NAME=VALUE", help="for every row")
    flag("--pass-mark", type=float, metavar="NUMBER", help="the least result that is a success")
    flag("--value", action="append", metavar="TEXT=MEANING", help="success, failure, voided or skip")
    adding = parser.add_mutually_exclusive_group().add_argument
    adding("--add", action="store_true", default=None, help="count the rows as well, and replace nothing")
    adding(
        "--add-new", action="store_const", const="new", dest="add", help="the same, but skip rows equal to stored ones"
    )
    flag("--link", metavar="URL", help="each row's trace, with a column in braces: .../{traceId}")
    flag("--amend", action="store_true", default=None, help="rows amend the outcomes with their ids")
    flag("--encoding", metavar="NAME", help="such as gbk (default: UTF-8, UTF-16 or Windows-1252)")
    flag("--sheet", metavar="NAME", help="of a workbook")
    flag("--rows", metavar="PATH", help="the dotted path of the list of rows in a JSON file")
    flag("--time-zone", metavar="ZONE", help="of times without an offset (default: the server's)")
    order = parser.add_mutually_exclusive_group().add_argument
    order("--day-first", action="store_true", default=None, help="01/02/2026 is 1 February")
    order("--month-first", action="store_false", default=None, dest="day_first", help="or 2 January")
