"""Challenge submissions: a .tar.gz of protocol-buffer shards."""

import io
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from google.protobuf.message import DecodeError

from shred_sim.errors import InputError
from shred_sim.files import replacing
from shred_sim.scene.formats.waymo_messages import message
from shred_sim.scene.model import Scene

SCENES_PER_SHARD = 100
MAX_SHARD_MB = 2047  # protobuf's own limit
_COLUMNS = ("center_x", "center_y", "center_z", "heading")

Entry = tuple[str, np.ndarray, np.ndarray]  # the scene's id, object ids (A,), poses (R, A, T, 4)


@dataclass(frozen=True)
class Entrant:
    account_name: str
    unique_method_name: str
    num_model_parameters: str
    authors: tuple[str, ...] = ()
    affiliation: str = ""
    description: str = ""
    acknowledge_complies_with_closed_loop_requirement: bool = False


def entry_of(scene: Scene, poses: np.ndarray) -> Entry:
    ids = [scene.log.source_id[k] for k in scene.log.present] if scene.log else []
    if not all(name.isdecimal() and int(name) < 2**31 for name in ids):
        raise InputError("a submission needs Waymo scenes, whose track ids are numbers")
    return scene.id, np.array(ids, np.int64), poses


@contextmanager
def writing(path: Path, entrant: Entrant) -> Iterator[Callable[[Entry], None]]:
    """Yields a function that adds a scene. Full shards wait on disk, since their names need the final count."""
    with TemporaryDirectory() as folder:
        added = 0

        def add(entry: Entry) -> None:
            nonlocal added
            shard = message("Submission")
            if added % SCENES_PER_SHARD == 0:
                shard = type(shard)(
                    submission_type=1,
                    uses_lidar_data=False,
                    uses_camera_data=False,
                    uses_public_model_pretraining=False,
                    **vars(entrant),
                )
            scene = shard.scenario_rollouts.add(scenario_id=entry[0])
            for rollout in entry[2]:
                joint = scene.joint_scenes.add()
                for object_id, track in zip(entry[1].tolist(), rollout, strict=True):
                    joint.simulated_trajectories.add(
                        object_id=object_id, **dict(zip(_COLUMNS, track.T.tolist(), strict=True))
                    )
            with Path(folder, f"{added // SCENES_PER_SHARD:05d}").open("ab") as file:
                file.write(shard.SerializeToString())  # messages laid end to end read as one
            added += 1

        yield add
        shards = sorted(Path(folder).iterdir())
        with replacing(path) as draft, tarfile.open(draft, "w:gz", compresslevel=3) as archive:
            for shard_path in shards:
                member = tarfile.TarInfo(f"submission.binproto-{shard_path.name}-of-{len(shards):05d}")
                member.size = shard_path.stat().st_size
                archive.addfile(member, io.BytesIO(shard_path.read_bytes()))


def read(path: Path) -> Iterator[Entry]:
    """The scenes of an archive or of one bare shard. Nothing is unpacked to disk."""
    try:
        for content in _shards(path):
            for scene in type(message("Submission")).FromString(content).scenario_rollouts:
                joints = [
                    sorted(joint.simulated_trajectories, key=lambda t: t.object_id) for joint in scene.joint_scenes
                ]
                ids = {tuple(track.object_id for track in joint) for joint in joints}
                if len(ids) != 1:
                    raise InputError(
                        f"{path}: the rollouts of scene {scene.scenario_id} do not all hold the same agents"
                    )
                poses = np.array([[[getattr(track, name) for name in _COLUMNS] for track in joint] for joint in joints])
                yield str(scene.scenario_id), np.array(ids.pop(), np.int64), poses.transpose(0, 1, 3, 2)
    except (DecodeError, tarfile.TarError, EOFError, zlib.error, ValueError) as error:
        raise InputError(f"{path}: not a whole submission or rollout file ({error})") from None


def _shards(path: Path) -> Iterator[bytes]:
    def checked(size: int) -> None:
        if size > MAX_SHARD_MB * 2**20:
            raise InputError(f"{path}: a shard is larger than the {MAX_SHARD_MB} MB limit")

    if not tarfile.is_tarfile(path):
        checked(path.stat().st_size)
        yield path.read_bytes()
        return
    with tarfile.open(path) as archive:
        for member in archive:
            checked(member.size)
            if member.isfile() and not Path(member.name).name.startswith(".") and (file := archive.extractfile(member)):
                yield file.read()
