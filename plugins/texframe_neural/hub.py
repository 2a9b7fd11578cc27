"""Finds a model's folder in the Hugging Face cache, and downloads it if it is not there."""

from contextlib import suppress
from pathlib import Path

from texframe import InputError
from texframe_neural.architectures import read_architecture
from texframe_neural.extra import require_extra

CONFIG, PREPROCESSING, WEIGHTS = "config.json", "preprocessor_config.json", "model.safetensors"
PINNED_REVISIONS = {
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "facebook/dinov2-base": "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
}


def hub_folder(name: str, revision: str | None) -> Path:
    """Once a model is in the cache, the hub is not asked again, so a branch stays where it was first found."""
    require_extra()
    from huggingface_hub import try_to_load_from_cache

    revision = revision or PINNED_REVISIONS.get(name, "main")
    try:
        config, preprocessing, weights = (
            try_to_load_from_cache(name, file, revision=revision) for file in (CONFIG, PREPROCESSING, WEIGHTS)
        )
        # For a file that the hub is known to lack, the cache holds a marker, which is neither a path nor None.
        # The pinned models have the default standardisation, so a cache that others filled may lack that file.
        is_settled = preprocessing is not None or revision in PINNED_REVISIONS.values()
        if isinstance(config, str) and isinstance(weights, str) and is_settled:
            return Path(weights).parent
        return _download(name, revision)
    except InputError:
        raise
    except Exception as error:  # the client lets through the errors of whichever HTTP library it uses
        raise InputError(_explain(error, name, revision)) from error


def _download(name: str, revision: str) -> Path:
    """The client shows its own progress bar on a terminal."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import RemoteEntryNotFoundError

    get_hf_file_metadata(hf_hub_url(name, WEIGHTS, revision=revision))  # fails at once, where a download would retry
    config = Path(hf_hub_download(name, CONFIG, revision=revision))
    read_architecture(config, name)  # refuses other kinds of model before their weights are fetched
    commit = config.parent.name
    with suppress(RemoteEntryNotFoundError):
        hf_hub_download(name, PREPROCESSING, revision=commit)
    return Path(hf_hub_download(name, WEIGHTS, revision=commit)).parent


def _explain(error: Exception, name: str, revision: str) -> str:
    from huggingface_hub import errors

    if isinstance(error, errors.GatedRepoError):
        return f"{name} is gated: accept its terms on the Hugging Face hub, and run hf auth login"
    if isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError):
        return f"{name} is neither a folder here nor a model on the Hugging Face hub"
    if isinstance(error, errors.RevisionNotFoundError):
        return f"{name} has no revision {revision}"
    if isinstance(error, errors.RemoteEntryNotFoundError):
        return f"{name} needs a {CONFIG} and a {WEIGHTS} on the hub; weights in other formats are not loaded"
    is_offline = isinstance(error, errors.OfflineModeIsEnabled)
    cause = "offline mode is on" if is_offline else str(error).strip().partition("\n")[0] or type(error).__name__
    return (
        f"cannot download {name} ({cause}): "
        "run this once with a connection, or use neural:model=FOLDER with a copy of its files"
    )
