"""SpeechBrain's real architectures, small and with random weights, in the hub's layout."""

import pickle

import numpy as np
import pytest

import corrupt

torch = pytest.importorskip("torch")
pytest.importorskip("speechbrain")

NETWORKS = {
    "xvector": "Xvector.Xvector {in_channels: 24, tdnn_channels: [8, 8, 8, 8, 8], lin_neurons: 6}",
    "ecapa": "ECAPA_TDNN.ECAPA_TDNN {input_size: 24, channels: [8, 8, 8, 8, 24], lin_neurons: 6}",
    "resnet": "ResNet.ResNet {input_size: 24, channels: [4, 4, 8, 8], lin_neurons: 6}",
}
HYPERPARAMS = """
pretrained_path: speechbrain/spkrec-test
compute_features: !new:speechbrain.lobes.features.Fbank {n_mels: 24}
mean_var_norm: !new:speechbrain.processing.features.InputNormalization
    norm_type: sentence
    std_norm: False
embedding_model: !new:speechbrain.lobes.models.NETWORK
classifier: !new:torch.nn.Identity
modules:
    compute_features: !ref <compute_features>
    mean_var_norm: !ref <mean_var_norm>
    embedding_model: !ref <embedding_model>
    classifier: !ref <classifier>
pretrainer: !new:speechbrain.utils.parameter_transfer.Pretrainer
    loadables:
        embedding_model: !ref <embedding_model>
    paths:
        embedding_model: !ref <pretrained_path>/embedding_model.ckpt
"""


def save_model(folder, name):
    from hyperpyyaml import load_hyperpyyaml

    torch.manual_seed(0)
    text = HYPERPARAMS.replace("NETWORK", NETWORKS[name])
    (folder / "hyperparams.yaml").write_text(text)
    parts = load_hyperpyyaml(text)
    torch.save(parts["embedding_model"].state_dict(), folder / "embedding_model.ckpt")
    return parts["compute_features"], parts["embedding_model"].eval()


@pytest.mark.parametrize("name", NETWORKS)
def test_an_alias_runs_the_saved_network(tmp_path, monkeypatch, name):
    front_end, network = save_model(tmp_path, name)
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: str(tmp_path))
    x = np.random.default_rng(0).normal(0, 0.1, 12000).astype(np.float32)
    bands = front_end(torch.tensor(x)[None])
    expected = network(bands - bands.mean(1), torch.ones(1)).detach().numpy().ravel()
    for model in (name, tmp_path):
        feature = pickle.loads(pickle.dumps(corrupt.feature(f"speechbrain:{model}")))
        first = feature(x, 16000)
        np.testing.assert_allclose(first, expected, 1e-3, 1e-4)
        assert feature(x[:800], 8000).shape == (6,)
        np.testing.assert_array_equal(feature(x, 16000), first)


def test_an_incomplete_folder_is_refused_at_once(tmp_path):
    with pytest.raises(corrupt.CorruptError, match=r"hyperparams\.yaml"):
        corrupt.feature(f"speechbrain:{tmp_path}")
    save_model(tmp_path, "xvector")
    (tmp_path / "embedding_model.ckpt").unlink()
    with pytest.raises(corrupt.CorruptError, match="cannot load"):
        corrupt.feature(f"speechbrain:{tmp_path}")
