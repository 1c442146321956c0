"""The rules that the client and the server must apply alike. Both distributions ship this folder.

The server imports it as `selfmodel_common.shared`, which is a link in a checkout and a copy in the server's wheel. So
these modules import each other by relative names, and import nothing else of the project's.
"""
