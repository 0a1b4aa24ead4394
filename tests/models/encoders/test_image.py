import numpy as np
import pytest
import timm
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file
from timm.models._hub import save_for_hf
from tiny import save_image_model
from torchvision import transforms

from cutline import InputError
from cutline.conditions.sample import IS_CROPPED, Photo
from cutline.core import hub
from cutline.models.encoders.image import centre_crop
from cutline.models.encoders.pool import EncoderPool
from cutline.models.encoders.runtime import Runtime
from cutline.models.encoders.settings import ImageEncoderSettings


def noise(width, height, seed=0):
    pixels = np.random.default_rng(seed).integers(256, size=(height, width, 3), dtype=np.uint8)
    return Image.fromarray(pixels)


def encoder(name, size=224):
    settings = ImageEncoderSettings(name=str(name), size=size)
    return EncoderPool(Runtime.choose("cpu", "fp32")).image(settings)


@pytest.mark.parametrize("size", [(640, 427), (301, 517), (256, 256), (100, 90)])
def test_preprocessing_is_torchvisions(tiny, size):
    standard = transforms.Compose(
        [
            transforms.Resize(256, transforms.InterpolationMode.LANCZOS),
            transforms.CenterCrop(224),
            transforms.ToTensor(),
            transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
        ]
    )
    pixels = encoder(tiny.resnet).pixels([Photo.of(noise(*size))])
    torch.testing.assert_close(pixels[0], standard(noise(*size)))


def test_a_photo_that_arrived_cropped_is_not_cropped_again():
    image = noise(224, 224)
    image.info[IS_CROPPED] = True
    assert centre_crop(image, ImageEncoderSettings(name="a/b")).tobytes() == image.tobytes()


@pytest.mark.slow
def test_a_timm_id_gives_its_pretrained_grid_row_by_row():
    resnet, photos = encoder("resnet18.a1_in1k"), [Photo.of(noise(300, 260))]
    plain, folder = timm.create_model("resnet18").eval(), hub.fetch("timm/resnet18.a1_in1k")
    plain.load_state_dict(load_file(folder / "model.safetensors"))
    grid = plain.forward_features(resnet.pixels(photos))[0]
    values = resnet(photos).values
    assert values.shape == (1, 49, 512)
    torch.testing.assert_close(values[0, 2 * 7 + 5], grid[:, 2, 5], atol=1e-3, rtol=1e-3)


@pytest.mark.slow
def test_a_photos_features_do_not_depend_on_its_batch():
    resnet = encoder("microsoft/resnet-50", 96)
    photos = [Photo.of(noise(96, 96, seed)) for seed in range(11)]
    together = resnet(photos).values
    assert together.shape == (11, 9, 2048)
    assert torch.equal(resnet(photos[6:7]).values[0], together[6])


@pytest.mark.slow_unless(name="test_vit")
@pytest.mark.parametrize(
    ("name", "size", "shape"),
    [("test_vit", 64, (16, 64)), ("swin_tiny_patch4_window7_224", 224, (49, 768))],
)
def test_timm_transformers_give_patches_alone(tmp_path, name, size, shape):
    save_for_hf(timm.create_model(name), str(tmp_path), safe_serialization=True)
    assert encoder(tmp_path, size)([Photo.of(noise(80, 70))]).values.shape == (1, *shape)


def test_hugging_face_transformers_give_patches_alone_at_any_size(tiny, tmp_path):
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    clip = transformers.CLIPModel(
        transformers.CLIPConfig(text_config=sizes, vision_config=sizes | {"patch_size": 16})
    )
    photos = [Photo.of(noise(80, 70))]
    assert encoder(save_image_model(clip, tmp_path), 64)(photos).values.shape == (1, 16, 16)
    vit = encoder(tiny.vit, 48)
    plain = transformers.AutoModel.from_pretrained(tiny.vit)
    expected = plain(vit.pixels(photos), interpolate_pos_encoding=True).last_hidden_state[:, 1:]
    torch.testing.assert_close(vit(photos).values, expected, atol=1e-3, rtol=1e-3)


def test_unsuitable_backbones_are_refused(tmp_path):
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    save_image_model(transformers.ViTMAEModel(transformers.ViTMAEConfig(**sizes)), tmp_path)
    with pytest.raises(InputError, match="drops patches"):
        encoder(tmp_path)
    save_image_model(
        transformers.ViTModel(transformers.ViTConfig(**sizes, patch_size=56)), tmp_path
    )
    with pytest.raises(InputError, match="photo of 32 pixels"):
        encoder(tmp_path, 32)
    (tmp_path / "config.json").write_text("{")
    with pytest.raises(InputError, match="damaged"):
        encoder(tmp_path)


def test_names_are_resolved_or_refused(tiny):
    assert ImageEncoderSettings(name="resnet18").name == "timm/resnet18.a1_in1k"
    with pytest.raises(ValueError, match="no folder, hub id"):
        ImageEncoderSettings(name="resnet19")
    with pytest.raises(InputError, match="not an image backbone"):
        encoder(tiny.text_encoder)
