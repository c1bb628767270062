import gzip

from shred_sim.files import asset
from shred_sim.scene.formats import native
from tools.maps.named import NAMED
from tools.maps.tight import tight_map
from tools.maps.varied import training_map

VARIED_MAPS, TIGHT_MAPS = 64, 16

for name, make in NAMED.items():
    road, network = make()
    native.write(asset("maps", name + native.SUFFIX), name, road)
    asset("maps", f"{name}.net.xml.gz").write_bytes(gzip.compress(network, mtime=0))  # for OpenDRIVE export
for number in range(VARIED_MAPS + TIGHT_MAPS):
    kind, (road, _) = training_map(number) if number < VARIED_MAPS else ("tight", tight_map(number))
    name = f"{number:02d}-{kind}"
    native.write(asset("maps", "training", name + native.SUFFIX), name, road)
