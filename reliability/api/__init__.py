"""The API's routes for outcomes and everything derived from them. `selfmodel_site/api.py` mounts the routes."""
