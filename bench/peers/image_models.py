"""The built-in cnn and resnet, in PyTorch. Each loads the weights that "lockstep export" writes."""

from collections import OrderedDict

from torch import Tensor, nn

Shape = tuple[int, int, int]  # of an image: height, width and channels


def cnn(image: Shape, outputs: int, channels: list[int], hidden: list[int]) -> nn.Sequential:
    height, width, depth = image
    layers: list[nn.Module] = []
    for filters in channels:
        layers += [nn.Conv2d(depth, filters, 3, padding=1), nn.ReLU(inplace=True), nn.MaxPool2d(2)]
        height, width, depth = height // 2, width // 2, filters
    layers.append(nn.Flatten())
    features = height * width * depth
    for units in hidden:
        layers += [nn.Linear(features, units), nn.ReLU()]
        features = units
    return nn.Sequential(*layers, nn.Linear(features, outputs))


def convolution(depth: int, filters: int, size: int, stride: int) -> nn.Conv2d:
    layer = nn.Conv2d(depth, filters, size, stride, size // 2, bias=False)
    nn.init.kaiming_normal_(layer.weight, mode="fan_out")
    return layer


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self, depth: int, filters: int, stride: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = convolution(depth, filters, 3, stride), nn.BatchNorm2d(filters)
        self.conv2, self.bn2 = convolution(filters, filters, 3, 1), nn.BatchNorm2d(filters)
        self.downsample = nn.Sequential()
        if (depth, stride) != (filters, 1):
            self.downsample.extend([convolution(depth, filters, 1, stride), nn.BatchNorm2d(filters)])

    def forward(self, x: Tensor) -> Tensor:
        inner = self.bn1(self.conv1(x)).relu_()
        return self.bn2(self.conv2(inner)).add_(self.downsample(x)).relu_()


def resnet(image: Shape, outputs: int, channels: list[int], blocks: list[int], stem: str) -> nn.Sequential:
    size, stride = {"3x3": (3, 1), "7x7": (7, 2)}[stem]
    depth = channels[0]
    layers: OrderedDict[str, nn.Module] = OrderedDict()
    layers.update(conv1=convolution(image[2], depth, size, stride), bn1=nn.BatchNorm2d(depth), relu=nn.ReLU(True))
    if stem == "7x7":
        layers["maxpool"] = nn.MaxPool2d(3, 2, 1)
    for stage, (filters, count) in enumerate(zip(channels, blocks, strict=True)):
        rest = (Block(filters, filters, 1) for _ in range(count - 1))
        layers[f"layer{stage + 1}"] = nn.Sequential(Block(depth, filters, 2 if stage else 1), *rest)
        depth = filters
    layers.update(avgpool=nn.AdaptiveAvgPool2d(1), flatten=nn.Flatten(), fc=nn.Linear(depth, outputs))
    return nn.Sequential(layers)
