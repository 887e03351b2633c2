from PIL import Image


def in_three_shapes(pictures):
    """A square, a wide and a tall picture from the `pictures` fixture."""
    sizes = {"animal": (256, 256), "fruit": (500, 333), "vehicle": (90, 200)}
    return [
        Image.open(pictures / label / "0.png").convert("RGB").resize(size)
        for label, size in sizes.items()
    ]
