"""Real scenes that their owners publish. This is the only module that uses the network, and only when asked."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from shred_sim.errors import InputError

HOST = "https://raw.githubusercontent.com"  # SHRED_SAMPLE_MIRROR names another, with the same paths
_WAYMO = (
    "waymo-research/waymo-open-dataset/99a4cb3ff07e2fe06c2ce73da001f850f628e45a/src/waymo_open_dataset/utils/testdata"
)
_WAYMO_TERMS = (
    "Waymo Open Motion Dataset: non-commercial use only, do not pass it on, and models trained on it inherit these "
    "terms (https://waymo.com/open/terms)."
)
_AV2_ID = "0a1e6f0a-1817-4a98-b02e-db8c9327d151"
_AV2 = (
    f"argoverse/av2-api/b7321d1f71f6ce0ecdd151f4f2b648338c191edd/tests/unit/test_data/forecasting_scenarios/{_AV2_ID}"
)
_COMMONROAD = "CommonRoad/commonroad-io/8275861a448dd16cf0786357f0c7cf8762926838/tests/test_scenarios"


@dataclass(frozen=True)
class Sample:
    name: str
    about: str
    terms: str
    files: dict[str, str]  # path on the host, and SHA-256; the first is the one to open


SAMPLES = {
    sample.name: sample
    for sample in (
        Sample(
            "waymo-crossing",
            "A signalled crossing with vehicles, pedestrians and cyclists.",
            _WAYMO_TERMS,
            {
                f"{_WAYMO}/motion_data_one_scenario.tfrecord": (
                    "953f907b38e009ed5dfd34f8d33c3bfec3f815ddc66e68ac37eda6fec6510be3"
                )
            },
        ),
        Sample(
            "waymo-parking",
            "A car park with 68 pedestrians.",
            _WAYMO_TERMS,
            {
                f"{_WAYMO}/womd_scenario_input.tfrecord": (
                    "a0a714e107038c20054b3d37655bb635da4bd8b542f61439db1de31aea7d4f3b"
                )
            },
        ),
        Sample(
            "argoverse-austin",
            "A street in Austin. Needs the 'argoverse' extra.",
            "Argoverse 2, by Argo AI: CC BY-NC-SA 4.0, so non-commercial use only.",
            {
                f"{_AV2}/log_map_archive_{_AV2_ID}.json": (
                    "379109afeef6e1672f8fd53063d74f97e8cac16be3a353a85d20375f44d3c308"
                ),
                f"{_AV2}/scenario_{_AV2_ID}.parquet": (
                    "b7790ba7092dbb60d268e8e43d8f920236fb4cb5e6b8864ca7706a879e84e455"
                ),
            },
        ),
        Sample(
            "commonroad-lankershim",
            "A junction on Lankershim Boulevard, Los Angeles.",
            "CommonRoad, by TUM. Tracks: US DOT NGSIM, CC BY-SA. Map: OpenStreetMap contributors, ODbL.",
            {
                f"{_COMMONROAD}/USA_Lanker-1_1_T-1.xml": (
                    "8e8a912ce25de11eeac9ff6e8740517135504a4ebe45e99bf29a5300a1d7979c"
                )
            },
        ),
    )
}


def fetch(sample: Sample, folder: Path | None = None) -> Path:
    """A file that is already there and has the right hash is not fetched again."""
    import pooch

    pooch.get_logger().setLevel(logging.WARNING)
    folder, host = folder or user_cache_path("shred-studio") / sample.name, os.environ.get("SHRED_SAMPLE_MIRROR", HOST)
    paths = []
    for name, digest in sample.files.items():
        path = folder / Path(name).name
        if path.exists() and pooch.file_hash(str(path)) != digest:
            raise InputError(f"{path} exists and is not this sample; move it or choose another folder")
        try:
            paths.append(pooch.retrieve(f"{host.rstrip('/')}/{name}", digest, path.name, folder))
        except ValueError:
            raise InputError(f"{path.name} does not have the expected SHA-256, so it was not kept") from None
        except OSError as error:  # which requests' errors are
            raise InputError(f"cannot download {path.name} from {host}: {str(error)[:160]}") from None
    return Path(paths[0])
