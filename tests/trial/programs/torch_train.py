"""Trains a small network. Arguments: the loader's workers, and whether it takes long to
`augment` an image or to `fetch` one."""
import sys
import time

import torch
from torch import nn

workers, slow_part = int(sys.argv[1]), sys.argv[2]


class Images(torch.utils.data.Dataset):
    def __len__(self):
        return 768

    def __getitem__(self, number):
        image = torch.rand(3, 64, 64)
        if slow_part == "augment":
            image = nn.functional.interpolate(image[None], size=256, mode="bicubic")
            image = nn.functional.avg_pool2d(image, 9, stride=1, padding=4)
            image = nn.functional.interpolate(image, size=64, mode="area")[0]
        else:
            time.sleep(0.008)  # a request to an object store
        return image, number % 10


torch.manual_seed(1)
torch.set_num_threads(1)
model = nn.Sequential(nn.Conv2d(3, 8, 3, stride=2), nn.ReLU(), nn.Flatten(), nn.LazyLinear(10))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
loader = torch.utils.data.DataLoader(Images(), batch_size=32, num_workers=workers,
                                     multiprocessing_context="fork")
for images, labels in loader:
    optimizer.zero_grad()
    nn.functional.cross_entropy(model(images), labels).backward()
    optimizer.step()
