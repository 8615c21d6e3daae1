import pytest
import safetensors.torch
import torch
from torchvision.models import vgg

from acquisition.errors import InputError
from inspector.features import backbone as module
from inspector.features.backbone import find_backbone


@pytest.fixture(scope="module")
def vgg19_file(tmp_path_factory):
    """Laid out like torchvision's own, which is in torch's older format."""
    path = tmp_path_factory.mktemp("weights") / "vgg19-dcbb9e9d.pth"
    state = {f"features.{key}": value for key, value in vgg.make_layers(vgg.cfgs["E"]).state_dict().items()}
    torch.save(state | {"classifier.6.bias": torch.zeros(1000)}, path, _use_new_zipfile_serialization=False)
    return path


def test_torchvisions_file_is_read_up_to_pool4(vgg19_file):
    backbone = find_backbone(None, vgg19_file)
    assert (backbone.name, len(backbone.tensors)) == ("vgg19", 24)


def test_a_named_backbone_is_never_replaced(vgg19_file, backbone, monkeypatch, caplog):
    with pytest.raises(InputError, match="holds vgg19, but --backbone asks for vgg16"):
        find_backbone("vgg16", vgg19_file)
    monkeypatch.setattr(module, "_download", {"vgg19": None, "vgg16": backbone}.get)
    with pytest.raises(InputError, match="cannot download vgg19"):
        find_backbone("vgg19", None)
    assert find_backbone(None, None) is backbone
    assert caplog.messages == ["The hub did not serve VGG-19; using VGG-16."]


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("none.pth", lambda path, whole: None, "no such weights file"),
        ("empty.pth", lambda path, whole: path.touch(), "not a whole"),
        ("page.pth", lambda path, whole: path.write_text("<html>Forbidden</html>"), "not a whole"),
        ("short.pth", lambda path, whole: path.write_bytes(whole.read_bytes()[:100_000]), "not a whole"),
        ("module.pth", lambda path, whole: torch.save(torch.nn.ReLU(), path), "not a whole"),
        ("text.safetensors", lambda path, whole: path.write_text("hello"), "not a whole"),
        ("a.safetensors", lambda path, whole: safetensors.torch.save_file({"a": torch.ones(1)}, path), "neither"),
    ],
)
def test_bad_weights_are_named_with_their_cause(tmp_path, vgg19_file, name, write, cause):
    write(tmp_path / name, vgg19_file)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        find_backbone(None, tmp_path / name)
