import pytest

from acquisition.errors import InputError
from inspector.recipe.library import Library, Version
from inspector.recipe.store import recipe_hash
from tests.line_kit import tiny_recipe


def test_an_active_version_outlives_a_restart_but_not_a_recipe_taught_anew(make_plant, tmp_path):
    plant = make_plant(library=tmp_path / "jobs")
    library = Library(plant.config)
    version = Version(number=1, recipe=recipe_hash(tiny_recipe(library.own_folder(1, 1), b"keener")))
    card = library.card(1).model_copy(update={"versions": [version]})
    library.save(1, card.model_copy(update=card.with_active(1)))
    plant.restart()
    assert (plant.state.recipe, library.find(version.recipe)) == (version.recipe, library.own_folder(1, 1))
    anew = recipe_hash(tiny_recipe(plant.config.recipe, b"taught anew"))
    plant.restart()
    assert (plant.state.recipe, [each.number for each in library.card(1).versions]) == (anew, [0, 1])
    with pytest.raises(InputError, match="no job 7"):
        library.card(7)
