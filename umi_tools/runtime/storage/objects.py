"""Objects, by their URLs. obstore does the paging, the retries and the uploads in parts."""

import errno
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Any

PATIENCE_S = 180  # For a service that does not answer.
_PART_BYTES = 16 << 20
_MOST_PARTS = 9000  # S3 takes 10,000.
_LARGEST_COPY_BYTES = 4 << 30  # S3 copies 5 GB in one request.
CHANGED = "Another run has changed it. Run the command again"


@dataclass(frozen=True)
class Stored:
    size: int
    etag: str
    changed_s: int


def failure(address: str, message: str) -> OSError:
    return OSError(errno.EIO, message, address)


@cache
def _store(scheme: str, bucket: str, environment: object) -> Any:
    from obstore.store import from_url

    backoff = {"init_backoff": timedelta(seconds=0.1), "max_backoff": timedelta(seconds=5), "base": 2}
    options: dict[str, Any] = {
        "retry_config": {"max_retries": 100, "retry_timeout": timedelta(seconds=PATIENCE_S), "backoff": backoff},
        "client_options": {"timeout": "1h", "read_timeout": "60s", "allow_http": True},
    }
    if scheme == "s3" and "AWS_ACCESS_KEY_ID" not in os.environ:  # boto3 knows of profiles, SSO and roles.
        from obstore.auth.boto3 import Boto3CredentialProvider

        try:
            options["credential_provider"] = Boto3CredentialProvider()
        except Exception as error:
            remedy = "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
            raise failure(f"s3://{bucket}", f"There are no credentials. {remedy}") from error
    return from_url(f"{scheme}://{bucket}", **options)


@contextmanager
def _at(address: str) -> Iterator[tuple[Any, str]]:
    """Its bucket and its key. The service's own words are left out of errors, since some quote a key's id."""
    from obstore import exceptions

    scheme, _, rest = address.partition("://")
    bucket, _, key = rest.partition("/")
    try:
        yield _store(scheme, bucket, frozenset(os.environ.items())), key
    except (exceptions.PreconditionError, FileNotFoundError) as error:
        raise failure(address, CHANGED) from error
    except exceptions.BaseError as error:
        said = str(error)
        if "NoSuchBucket" in said:
            cause = "There is no such bucket. Check its name and the endpoint"
        elif any(words in said for words in ("403", "401", "Unauthenticated", "PermissionDenied")):
            cause = "Access is refused. Check the credentials, and what they may do"
        else:
            cause = "The service does not answer properly. Check the endpoint and the region, and run it again"
        raise failure(address, cause) from None


def _described(root: str, found: Sequence[Any]) -> dict[str, Stored]:
    return {
        f"{root}/{each['path']}": Stored(each["size"], each["e_tag"], int(each["last_modified"].timestamp()))
        for each in found
    }


def list_under(address: str) -> dict[str, Stored]:
    """Every object in a folder, at any depth."""
    with _at(address) as (store, key):
        return _described(address.removesuffix(f"/{key}") if key else address, store.list(key or None).collect())


def list_folder(address: str) -> tuple[list[str], dict[str, Stored]]:
    """The folders and the objects that are directly in a folder."""
    with _at(address) as (store, key):
        found = store.list_with_delimiter(key or None)
    root = address.removesuffix(f"/{key}") if key else address
    return [f"{root}/{each}" for each in found["common_prefixes"]], _described(root, found["objects"])


def read(address: str) -> bytes:
    with _at(address) as (store, key):
        return bytes(store.get(key).bytes())


def download(address: str, path: Path, etag: str | None = None) -> bool:
    """Whether it is there. With an `etag`, it must be there, and must not have changed."""
    with _at(address) as (store, key):
        try:
            answer = store.get(key, options={"if_match": etag} if etag else {})
        except FileNotFoundError:
            if etag:
                raise
            return False
        with path.open("wb") as file:
            file.writelines(answer.stream())
    return True


def upload(path: Path, address: str) -> None:
    with _at(address) as (store, key), path.open("rb") as file:
        store.put(key, file, chunk_size=max(_PART_BYTES, path.stat().st_size // _MOST_PARTS), max_concurrency=4)


def create(address: str, data: bytes) -> bool:
    """Whether this is what it holds. Of all who try to create one object, only one succeeds."""
    from obstore.exceptions import AlreadyExistsError

    with _at(address) as (store, key):
        try:
            store.put(key, data, mode="create")
        except AlreadyExistsError:
            return read(address) == data  # An answer may have been lost, and the request sent again.
    return True


def copy(source: str, address: str, size: int) -> None:
    with _at(source) as (origin, old), _at(address) as (store, new):
        if origin is store and size < _LARGEST_COPY_BYTES:
            store.copy(old, new)
        else:
            store.put(new, origin.get(old).stream(), chunk_size=max(_PART_BYTES, size // _MOST_PARTS))


def delete(addresses: Sequence[str]) -> None:
    """They are all in one bucket."""
    if addresses:
        with _at(addresses[0]) as (store, _):
            store.delete([each.split("/", 3)[3] for each in addresses])
