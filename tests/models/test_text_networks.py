"""Tokens, the four encoders, their training and their token weights."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.spatial import distance
from scipy.special import softmax
from scipy.stats import zscore
from sklearn.preprocessing import minmax_scale

from ftd_ray.data.storage import pack, unpack
from ftd_ray.models import DNNRegressor, MDLRegressor
from ftd_ray.models.backend import Backend
from ftd_ray.models.network.encoders import ENCODERS, encode_texts
from ftd_ray.models.network.fitted_encoder import tensors
from ftd_ray.models.network.gru import GRUStates
from ftd_ray.models.network.loop import train
from ftd_ray.models.network.parameters import Parameters
from ftd_ray.models.network.texts import (
    TOKENS_PER_ROUND,
    RoundFeatures,
    TrainingTexts,
    column_weights,
)
from ftd_ray.models.network.worker import Trainer
from ftd_ray.models.tokens import FIRST_WORD, TextColumn, tokenise

FILLER = ["prisms", "were", "cured", "then", "frozen", "thawed", "and", "weighed", "daily"]


def notes(sources=40, seed=0, words_in_text=(3, 8)):
    """Each source has its own wording; only the word "salt" changes the damage."""
    rng = np.random.default_rng(seed)
    texts = []
    for source in range(sources):
        words = list(rng.choice(FILLER, rng.integers(*words_in_text)))
        words.insert(rng.integers(len(words)), "salt" if source % 2 else "water")
        texts.append(" ".join(words))
    groups = np.repeat(np.arange(sources), 5)
    X = pd.DataFrame({"air": rng.normal(size=len(groups)), "method": np.array(texts)[groups]})
    return X, 3.0 * (groups % 2) - X["air"].to_numpy(), groups


@pytest.fixture(scope="module", params=ENCODERS)
def model(request):
    return MDLRegressor(request.param, epochs=60, word_dropout=0.05).fit(*notes())


def torch_states(model, text):
    """One unpadded text through torch's own bidirectional layer: (tokens, 32), or its embedding."""
    weights = tensors(model.encoders_)
    numbers = [FIRST_WORD + model.vocabularies_["method"].index(word) for word in text.split()]
    words = weights["0/embedding"][numbers]
    if model.encoder == "msa":
        return words.numpy()
    kind = torch.nn.GRU if model.encoder == "gru" else torch.nn.LSTM
    layer = kind(64, 16, bidirectional=True).double()
    names = {"weight_ih": "input", "weight_hh": "state"}
    names |= {"bias_ih": "input_bias", "bias_hh": "state_bias"}
    layer.load_state_dict(
        {
            f"{theirs}_l0{suffix}": weights[f"0/{ours}"][side]
            for theirs, ours in names.items()
            for side, suffix in enumerate(["", "_reverse"])
        }
    )
    return layer(words)[0].detach().numpy()


def state_changes(states):
    before = np.vstack([np.zeros(16), states[:-1]])
    manhattan = [distance.cityblock(a, b) for a, b in zip(states, before, strict=True)]
    cosine = [0, *(distance.cosine(a, b) for a, b in zip(states[1:], before[1:], strict=True))]
    return minmax_scale(zscore(manhattan)) + minmax_scale(zscore(cosine))


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("The C-S-H gel - cracked, (badly).", ["the", "c-s-h", "gel", "cracked", "badly"]),
        ("3.5% NaCl.Then", ["3.5", "nacl", "then"]),
        ("快冻法ASTM Ｃ666，盐", ["快", "冻", "法", "astm", "c666", "盐"]),
        (" ?! ", []),
    ],
)
def test_tokenise(text, tokens):
    assert tokenise(text) == tokens


def test_reads_wording_that_it_has_not_seen(model):
    X, y, _ = notes(seed=1)
    assert model.score(X, y) > 0.8  # from 0.84 to 0.91 over seeds


def test_a_recurrent_encoder_does_not_miss_a_word_in_the_middle_of_a_long_text():
    model = MDLRegressor("lstm", epochs=15).fit(*notes(words_in_text=(60, 80)))
    loaded = MDLRegressor.from_state(unpack(pack(model.state())))
    assert loaded.score(*notes(seed=1, words_in_text=(60, 80))[:2]) > 0.9


def test_the_same_network_without_text_cannot():
    blind = DNNRegressor(epochs=20, text_columns=["method"]).fit(*notes())
    assert blind.score(*notes(seed=1)[:2]) < 0.45


def test_padding_and_odd_texts_never_change_another_prediction(model):
    texts = ["salt cured", "", None, "?!", "never seen words", "盐水 快冻", "water frozen " * 400]
    X = pd.DataFrame({"air": 0.0, "method": texts})

    def fresh():
        return MDLRegressor.from_state(unpack(pack(model.state())))

    together = fresh().predict(X)
    assert np.isfinite(together).all()
    np.testing.assert_allclose(together, [fresh().predict(X[i : i + 1])[0] for i in X.index])
    np.testing.assert_allclose(together[1:4], together[1])
    assert set(model.token_weights(X)["row"]) == {0, 4, 5, 6}


def test_token_weights_match_a_direct_calculation(model):
    text = "prisms were frozen salt and thawed"
    states = torch_states(model, text)
    if heads := ENCODERS[model.encoder].heads:
        queries, keys, _ = np.split(states @ model.encoders_["0/attention"].T, 3, axis=1)
        pairs = zip(np.split(queries, heads, axis=1), np.split(keys, heads, axis=1), strict=True)
        attention = [softmax(q @ k.T / np.sqrt(32 / heads), axis=1) for q, k in pairs]
        expected = np.mean(attention, axis=(0, 1))
    else:
        expected = state_changes(states[:, :16]) + state_changes(states[::-1, 16:])[::-1]

    found = model.token_weights(pd.DataFrame({"air": 0.0, "method": ["", text.upper()]}))
    assert list(found.columns) == ["row", "column", "position", "token", "weight"]
    assert list(found["token"]) == text.split()
    assert set(found["row"]) == {1}
    np.testing.assert_allclose(found["weight"], expected, atol=1e-9)


def test_the_word_that_matters_weighs_most(model):
    means = model.token_weights(notes()[0]).groupby("token")["weight"].mean()
    assert means.idxmax() in ("salt", "water")


def test_gru_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    shapes = [(4, 2, 3, 6), (2, 6, 2), (2, 6)]
    arguments = [torch.tensor(rng.normal(size=shape), requires_grad=True) for shape in shapes]
    assert torch.autograd.gradcheck(GRUStates.apply, arguments)


@pytest.mark.parametrize("name", ENCODERS)
def test_a_round_gives_the_gradient_of_encoding_every_row(name):
    field = TextColumn.learn(notes(6)[0]["method"])
    texts = TrainingTexts(ENCODERS[name], [field], every_step=False, word_dropout=0)
    rng, rows = np.random.default_rng(0), np.arange(30)
    encoders = Parameters(texts.initial(rng), torch.device("cpu"))
    pull = torch.tensor(rng.normal(size=(30, 32)), dtype=torch.float32)

    own = texts.encode(encoders.weights, np.arange(texts.count), slice(None), rng)
    features = RoundFeatures(own.detach().requires_grad_(), texts.numbers, own, np.ones(6, bool))
    for batch in rows.reshape(3, 1, 10):
        (features.of(batch) * pull[batch]).sum().backward()
    own.backward(features.values.grad)
    once = encoders.take_gradient()

    weights = column_weights(encoders.weights, 0)
    for row, text in enumerate(field.text_of_row):
        (encode_texts(ENCODERS[name], weights, [field.texts[text]]) * pull[row]).sum().backward()
    assert len(own) == 6
    torch.testing.assert_close(once, encoders.take_gradient(), atol=1e-4, rtol=1e-4)


def test_encoders_are_held_back_only_when_each_group_has_its_own_wording():
    X, y, sources = notes()
    jobs = []
    backend = Backend(train=lambda job: jobs.append(job) or train(job))
    for groups in (sources, None):
        MDLRegressor(epochs=1).fit(X, y, groups, backend)
    by_source, by_row = (job.texts for job in jobs)
    assert by_source.rate_limit < by_row.rate_limit
    assert by_source.word_dropout > by_row.word_dropout


class Recorder(Trainer):
    def __init__(self, start=None):
        self.start, self.saved = start, []

    def last_checkpoint(self):
        return self.start

    def end_epoch(self, checkpoint):
        self.saved.append(unpack(pack(checkpoint())))

    def fit(self, X, y, groups, **arguments):
        backend = Backend(train=lambda job: train(job, self))
        return MDLRegressor(**arguments).fit(X, y, groups, backend)


@pytest.mark.parametrize(("update", "steps"), [("epoch", 1), ("step", 3)])
def test_a_resumed_fit_ends_where_an_unbroken_one_does(update, steps):
    X, y, groups = notes()
    first = Recorder()
    unbroken = first.fit(X, y, groups, epochs=6, encoder_update=update)
    second = Recorder(first.saved[2])
    resumed = second.fit(X, y, groups, epochs=6, encoder_update=update)

    assert first.saved[0]["encoders"]["steps"] == steps
    assert len(second.saved) == 2
    np.testing.assert_array_equal(resumed.predict(X), unbroken.predict(X))
    np.testing.assert_array_equal(resumed.history_["loss"], unbroken.history_["loss"])


def notes_without_repeats(seed=0, words_in_text=(20, 30)):
    X, y, groups = notes(seed=seed, words_in_text=words_in_text)
    return X.assign(method=X["method"] + [f" n{row}" for row in X.index]), y, groups


def test_long_texts_that_never_repeat_are_each_encoded_once_in_four_epochs():
    def times_encoded(X, every_step=False):
        texts = TrainingTexts(ENCODERS["lstm"], [TextColumn.learn(X["method"])], every_step, 0)
        return set(sum(texts.are_due(np.arange(texts.count), epoch) for epoch in range(4)))

    assert times_encoded(notes_without_repeats()[0]) == {1}
    assert times_encoded(notes_without_repeats()[0], every_step=True) == {4}
    assert times_encoded(notes_without_repeats(words_in_text=(3, 8))[0]) == {4}
    assert times_encoded(notes(words_in_text=(20, 30))[0]) == {4}


@pytest.mark.parametrize("name", ["lstm", "msa"])
def test_reads_texts_that_never_repeat(name):
    model = MDLRegressor(name, epochs=30).fit(*notes_without_repeats())
    assert model.score(*notes_without_repeats(seed=1)[:2]) > 0.9


def test_a_resumed_fit_has_the_features_of_texts_that_wait_their_turn():
    first = Recorder()
    unbroken = first.fit(*notes_without_repeats(), epochs=6)
    resumed = Recorder(first.saved[2]).fit(*notes_without_repeats(), epochs=6)
    np.testing.assert_array_equal(resumed.history_["loss"], unbroken.history_["loss"])


def test_many_distinct_texts_are_encoded_a_bounded_number_at_a_time():
    field = TextColumn.learn(pd.Series([f"{'word ' * 600}{row // 4}" for row in range(2000)]))
    texts = TrainingTexts(ENCODERS["lstm"], [field], every_step=False, word_dropout=0)
    assert sum(map(len, field.texts)) > TOKENS_PER_ROUND
    assert texts.batches_per_round(64) * 64 * 601 <= TOKENS_PER_ROUND


@pytest.mark.parametrize("name", ENCODERS)
def test_fits_when_a_column_is_empty_and_the_other_is_chinese(name):
    X = pd.DataFrame({"blank": "", "medium": ["盐水冻融", "清水冻融"] * 4})
    y = np.tile([1.0, 0.0], 4)
    assert MDLRegressor(name).fit(X, y, [0] * 4 + [1] * 4).score(X, y) > 0.8
