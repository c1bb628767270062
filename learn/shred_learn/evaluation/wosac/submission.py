"""Challenge submissions: a .tar.gz of protocol-buffer shards."""

import io
import re
import tarfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Self

import numpy as np
from google.protobuf.message import DecodeError

from shred_learn.evaluation.wosac.score import FUTURE, HISTORY, ROLLOUTS
from shred_sim.errors import InputError
from shred_sim.files import replacing
from shred_sim.scene.formats.waymo_messages import message
from shred_sim.scene.model import Scene

SCENES_PER_SHARD = 100
MAX_SHARD_MB = 2047  # protobuf's own limit
_SIM_AGENTS = 1  # a submission's type
_COLUMNS = ("center_x", "center_y", "center_z", "heading")

Entry = tuple[str, np.ndarray, np.ndarray]  # the scene's id, object ids (A,), poses (R, A, T, 4)


@dataclass(frozen=True)
class Entrant:
    """What a submission says of its method."""

    account: str = ""
    method: str = ""
    authors: tuple[str, ...] = ()
    affiliation: str = ""
    description: str = ""
    method_link: str = ""
    model_parameters: str = ""  # such as "200K"
    public_models: tuple[str, ...] = ()  # with which it was pretrained
    uses_lidar: bool = False
    uses_camera: bool = False
    closed_loop: bool = False

    def __post_init__(self) -> None:
        if not re.fullmatch(r"([0-9]+[KMBT])?", self.model_parameters.upper()):
            raise InputError(
                f"the model's parameters are a whole number and K, M, B or T, as in 200K, not '{self.model_parameters}'"
            )

    def shortcomings(self) -> list[str]:
        wanted = {
            "--account to accept the submission": self.account,
            "the model's size; the submission says 0K unless --model-parameters gives it": self.model_parameters,
            "your word, --closed-loop, that the rollouts were made in closed loop at 10 Hz": self.closed_loop,
        }
        return [f"The challenge needs {what}." for what, given in wanted.items() if not given]

    def header(self) -> bytes:
        header = type(message("Submission"))(
            submission_type=_SIM_AGENTS,
            account_name=self.account,
            unique_method_name=self.method,
            authors=self.authors,
            affiliation=self.affiliation,
            description=self.description,
            method_link=self.method_link,
            num_model_parameters=self.model_parameters.upper() or "0K",
            uses_lidar_data=self.uses_lidar,
            uses_camera_data=self.uses_camera,
            uses_public_model_pretraining=bool(self.public_models),
            public_model_names=self.public_models,
            acknowledge_complies_with_closed_loop_requirement=self.closed_loop,
        )
        return bytes(header.SerializeToString())


def entry_of(scene: Scene, poses: np.ndarray) -> bytes:
    """A shard with this scene alone, if the challenge allows it. `poses` are as `score_scene` takes them."""
    ids = [scene.log.source_id[k] for k in scene.log.present] if scene.log else []
    if scene.log is None or not all(name.isdecimal() and int(name) < 2**31 for name in ids):
        raise InputError("a submission needs Waymo scenes, whose track ids are numbers")
    if scene.log.current_step != HISTORY - 1:
        raise InputError(f"a submission starts from step {HISTORY - 1} of the log, not {scene.log.current_step}")
    if (len(poses), poses.shape[2]) != (ROLLOUTS, FUTURE):
        raise InputError(
            f"a submission needs {ROLLOUTS} rollouts of {FUTURE} steps, not {len(poses)} of {poses.shape[2]}"
        )
    if not (np.abs(poses) < np.finfo(np.float32).max).all():
        raise InputError("the rollouts hold a value that is not a finite number")
    shard = message("Submission")
    scene_rollouts = shard.scenario_rollouts.add(scenario_id=scene.id)
    for rollout in poses:
        joint = scene_rollouts.joint_scenes.add()
        for name, track in zip(ids, rollout, strict=True):
            joint.simulated_trajectories.add(object_id=int(name), **dict(zip(_COLUMNS, track.T.tolist(), strict=True)))
    return bytes(shard.SerializeToString())


class Shards:
    """Entries wait on disk, since the shards' names need their final count. Messages laid end to end read as one."""

    def __enter__(self) -> Self:
        self._waiting = TemporaryFile()  # it has no name, so not even a killed run leaves it behind
        self._sizes: list[int] = []
        return self

    def __exit__(self, *error: object) -> None:
        self._waiting.close()

    def add(self, entry: bytes) -> None:
        self._sizes.append(self._waiting.write(entry))

    def write(self, path: Path, entrant: Entrant) -> None:
        firsts = range(0, len(self._sizes), SCENES_PER_SHARD)
        self._waiting.seek(0)
        with replacing(path) as draft, tarfile.open(draft, "w:gz", compresslevel=3) as archive:
            for number, first in enumerate(firsts):
                content = self._waiting.read(sum(self._sizes[first : first + SCENES_PER_SHARD])) + entrant.header()
                member = tarfile.TarInfo(f"submission.binproto-{number:05d}-of-{len(firsts):05d}")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))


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
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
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
