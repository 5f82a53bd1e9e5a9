from functools import partial

import pytest

from facthop.errors import InputError
from facthop.train.builtin import recipe as builtin
from facthop.train.g_reasoner import recipe as graph
from facthop.train.kbevo import recipe as kbevo
from facthop.train.kg_agent import recipe as agent

grpo = partial(kbevo.load_recipe, kbevo.GrpoRecipe)


@pytest.mark.parametrize(
    ("load", "content", "said"),
    [
        (graph.load_recipe, "epochs = -1", "epochs is -1, and should be greater than or equal to 0"),
        (graph.load_recipe, 'epochs = "3"', "epochs is '3', and should be a valid integer"),
        (graph.load_recipe, "epochs = true", "epochs is True, and should be a valid integer"),
        (graph.load_recipe, "learning_rate = inf", "learning_rate is inf, and should be a finite number"),
        (graph.load_recipe, "epoch = 1", "there is no setting 'epoch'; choose from .*epochs"),
        (graph.load_recipe, '[[losses]]\nname = "x"', "losses.0.name is 'x', and should be 'bce', 'ranking'"),
        (graph.load_recipe, "[[data]]\nlimit = 1", "it lacks data.0.questions"),
        (graph.load_recipe, "[network]\nfeature_width = 2\nwidth = 2", "in network, .* needs an encoder"),
        (graph.load_recipe, 'task = "planner"', "try `facthop train sft`"),
        (graph.load_recipe, "epochs = ", "Invalid value"),
        (builtin.load_recipe, 'task = "tables"', "`facthop train tables` runs"),
        (builtin.load_recipe, 'task = "plan"', "its task is 'plan'; choose from planner, extractor"),
        (builtin.load_recipe, 'task = "planner"', "it lacks mix"),
        (builtin.load_recipe, 'task = "planner"\n[mix]\ncorpus-hops = -1', "mix.corpus-hops is -1"),
        (agent.load_recipe, "rank = 2", 'it lacks task = "agent"'),
        (agent.load_recipe, 'task = "agent"\n[mix]\nbooks = 1', "there is no source 'books'; choose from domains"),
        (agent.load_recipe, 'base = "r.toml"', "its base leads back to itself"),
        (
            grpo,
            'task = "grpo"\nphase_weight = -1',
            "phase_weight is -1, and should be 'count', .*, or should be greater",
        ),
        (grpo, 'task = "grpo"\n[lookup]\ntopk = 1', "there is no setting 'lookup.topk'"),
        (grpo, 'task = "grpo"\n[lookup]\ntop_k = -1', "lookup.top_k and lookup.threshold must be numbers from 0 up"),
        (kbevo.load_site, 'date = "x"', "there is no setting 'date'; choose from data, runs"),
    ],
)
def test_a_bad_recipe_gets_its_cause_and_a_remedy(write, load, content, said):
    with pytest.raises(InputError, match=f"^Cannot use the recipe .*r.toml: .*{said}.*See recipes/ for examples.$"):
        load(write("r.toml", content))


def test_a_recipe_changes_its_base_whose_examples_stay_beside_it(write):
    base = write("shared/base.toml", 'task = "agent"\nrank = 2\nepochs = 3')
    recipe = agent.load_recipe(write("r.toml", 'base = "shared/base.toml"\nrank = 4'))
    assert (recipe.rank, recipe.epochs, recipe.examples, recipe.start_from) == (4, 3, base.parent / "data", None)


def test_a_flag_is_checked_as_the_recipe_is(facthop):
    done = facthop("train", "sft", "--debug", "--learning-rate", "inf", status=2)
    assert "learning_rate is inf" in done.stderr
