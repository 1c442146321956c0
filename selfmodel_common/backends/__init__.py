"""Django's database backends, with the rules that must hold for every statement and transaction, whoever sends it."""
