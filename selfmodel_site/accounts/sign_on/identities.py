"""Turning the provider's checked claims into a person with a role."""

import re
from collections.abc import Mapping
from itertools import chain, count
from typing import Any

from django.contrib.auth.models import User
from django.db import IntegrityError

from inventory.agents.locking import writing
from selfmodel_common.shared.text import fold
from selfmodel_site.accounts.people import Role, save_with_role
from selfmodel_site.accounts.sign_on.failures import BadAnswer, Failure, NoRole, SwitchedOff, TooManyGroups
from selfmodel_site.models import Identity
from selfmodel_site.oidc import Oidc

Claims = Mapping[str, Any]

NAME_CLAIMS = ("preferred_username", "email", "name")
_EVERYONE = "*"
_LONGEST_NAME = 140  # Django allows 150 characters, which leaves room to append a number.


def admit(*, claims: Claims, oidc: Oidc) -> User:
    """Store the role that the person's groups give, or its loss. Return the person, or raise a `Failure` to refuse."""
    subject = claims["sub"]
    if not (isinstance(subject, str) and subject.isprintable() and 0 < len(subject) <= 255):
        raise BadAnswer("its subject is not a text of 1 to 255 characters")
    role = _role_for(_groups_in(claims, oidc), oidc)
    try:
        user = _follow(claims, role)
    except IntegrityError:  # Another request has just added this newcomer, or taken their name.
        user = _follow(claims, role)
    if user is None or role is None:
        raise _why_no_role(claims, oidc)
    if not user.is_active:
        raise SwitchedOff(f"{user.username} may not sign in")
    return user


def lacks_groups(claims: Claims, oidc: Oidc) -> bool:
    """Return whether the claims have no groups, though groups could give a higher role than everyone gets."""
    every_group = set().union(*oidc.groups_by_role.values())
    return _claim(claims, oidc.groups_claim) is None and _role_for(every_group, oidc) != _role_for(set(), oidc)


def _claim(claims: Claims, path: str) -> object:
    """Return the claim of that name, or else follow its dots, as in `realm_access.roles`. A name may hold dots too."""
    inner = (
        _claim(value, path.removeprefix(f"{name}."))
        for name, value in claims.items()
        if isinstance(value, dict) and path.startswith(f"{name}.")
    )
    return next((found for found in chain([claims.get(path)], inner) if found is not None), None)


def _groups_in(claims: Claims, oidc: Oidc) -> set[str]:
    """Return the claimed groups. A string is one group. A missing claim means none, as providers omit empty lists."""
    found = _claim(claims, oidc.groups_claim)
    return {each for each in (found if isinstance(found, list) else [found]) if isinstance(each, str)}


def _role_for(groups: set[str], oidc: Oidc) -> Role | None:
    # Keycloak sends a group's whole path. Only its first slash is optional, as anyone's subgroup may have any name.
    names = {*groups, *(each.removeprefix("/") for each in groups), _EVERYONE}
    return next((Role(role) for role, listed in oidc.groups_by_role.items() if listed & names), None)


def _follow(claims: Claims, role: Role | None) -> User | None:
    """Find the person by issuer and subject alone, and store their role. Add a newcomer only if they have a role."""
    identity = {"issuer": claims["iss"], "subject": claims["sub"]}
    with writing():
        user = (
            User.objects.select_for_update().filter(pk__in=Identity.objects.filter(**identity).values("user")).first()
        )
        if user is None and role is None:
            return None
        if user is None:
            user = User.objects.create_user(_free_name(claims))
            Identity.objects.create(**identity, user=user, has_role=True)
        if role is None or user.has_usable_password():
            # An unusable password is random, and changing it ends all the person's sessions.
            user.set_unusable_password()
        save_with_role(user=user, role=role or Role.VIEWER)
        Identity.objects.filter(user=user).update(has_role=role is not None)
        return user


def _free_name(claims: Claims) -> str:
    offered = (claims.get(name) for name in NAME_CLAIMS)
    spelled = (re.sub(r"[^\w.@+]+", "-", User.normalize_username(each)) for each in offered if isinstance(each, str))
    wanted = next(filter(None, (each[:_LONGEST_NAME].strip("-") for each in spelled)), "person")
    taken = set(map(fold, User.objects.values_list("username", flat=True)))
    return next(name for name in chain([wanted], (f"{wanted}-{n}" for n in count(2))) if fold(name) not in taken)


def _why_no_role(claims: Claims, oidc: Oidc) -> Failure:
    who, claim = f"subject {claims['sub']}", oidc.groups_claim
    if _claim(claims, claim) is not None:
        return NoRole(f"{who} is in no listed group, but in {sorted(_groups_in(claims, oidc))}")
    # Past 200 groups, Entra ID sends a pointer to its own API instead.
    elsewhere = claims.get("_claim_names")
    if isinstance(elsewhere, dict) and claim in elsewhere:
        return TooManyGroups(f"{who} has a pointer in place of the claim {claim}")
    return NoRole(f"{who} has no claim {claim}, only {sorted(claims)}")
