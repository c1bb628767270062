from shred_sim.files import asset
from shred_sim.scene.formats import native
from tools.maps.named import NAMED
from tools.maps.varied import training_map

TRAINING_MAPS = 64

for name, make in NAMED.items():
    native.write(asset("maps", name + native.SUFFIX), name, make())
for number in range(TRAINING_MAPS):
    kind, road = training_map(number)
    name = f"{number:02d}-{kind}"
    native.write(asset("maps", "training", name + native.SUFFIX), name, road)
