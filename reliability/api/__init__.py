"""The API's routes for outcomes and all that follows from them. `selfmodel_site/api.py` mounts them."""
