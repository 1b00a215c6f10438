"""Choose and record the database's model, without loading it."""

import contextlib

from kelma.db.engine import transaction
from kelma.db.locks import lock_counts
from kelma.db.system.model_state import (
    get_model_state,
    record_model,
    record_model_revision,
    store_model_error,
    switch_model,
)
from kelma.errors import ModelError
from kelma.model.hub import ModelChoice, choose_model
from kelma.services.system.broker import wake_workers
from kelma.settings import read_settings


def prepare_model() -> ModelChoice:
    """Clear the stored worker problem, whose cause may have been fixed, and return the recorded model.

    This is for a command that starts workers.
    """
    with transaction() as db:
        store_model_error(db, None)
    return ensure_recorded_model()


def ensure_recorded_model() -> ModelChoice:
    """Return the database's model. The first call chooses it and pins its revision."""
    with transaction() as db:
        state = get_model_state(db)
    if state.model is None:
        choice = choose_model(read_settings().model)
        with transaction() as db:
            record_model(db, choice.name, choice.notice)
            state = get_model_state(db)
    if state.model_revision is None:
        # The worker that loads the model reports the error, and its next attempt pins the revision.
        with contextlib.suppress(ModelError):
            if revision := choose_model(state.model).revision:
                with transaction() as db:
                    record_model_revision(db, state.model, revision)
                    state = get_model_state(db)
    return ModelChoice(state.model, state.notice, state.model_revision)


def select_model(name: str) -> None:
    """Switch to the model or revision `name`. The workers then rescore the stream, resuming after any restart."""
    choice = choose_model(name)
    with transaction() as db:
        state = get_model_state(db)
        if state.model != choice.name or state.model_revision not in (None, choice.revision):
            switch_model(lock_counts(db), choice.name, choice.revision)
    wake_workers()
