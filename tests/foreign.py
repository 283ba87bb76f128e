"""Small datasets and bags as other tools write them, made without umi's writers."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

TYPES = get_typestore(Stores.ROS2_HUMBLE)
ROWS = 60


def wave(parts, phase=0.0):
    t = np.arange(ROWS)[:, None] / 30
    return (0.3 * np.sin(t * np.linspace(1, 2, parts) + phase)).astype(np.float32)


def lerobot(path, columns_of, names=None, tasks=("pick",), task_index=0, listed=None, first_index=0):
    """Version 3.0, with two episodes. `columns_of` gives an episode's columns from its number."""
    tables = []
    episodes = []
    for number in range(2):
        rows = np.arange(ROWS)
        columns = columns_of(number) | {"timestamp": (rows / 30).astype(np.float32), "frame_index": rows}
        columns |= {"episode_index": 0 * rows + number, "index": rows + number * ROWS}
        columns["task_index"] = 0 * rows + task_index
        tables.append(pa.table({name: list(values) for name, values in columns.items()}))
        start = first_index + number * ROWS
        episodes.append(
            {"episode_index": number, "tasks": list(listed or tasks), "length": ROWS}
            | {"dataset_from_index": start, "dataset_to_index": start + ROWS}
            | {"data/chunk_index": 0, "data/file_index": 0}
        )
    files = {
        "data/chunk-000/file-000.parquet": pa.concat_tables(tables),
        "meta/episodes/chunk-000/file-000.parquet": pa.Table.from_pylist(episodes),
        "meta/tasks.parquet": pa.table({"task_index": range(len(tasks)), "__index_level_0__": tasks}),
    }
    for name, table in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(table, path / name)
    features = {
        name: {"dtype": values.dtype.name, "shape": values.shape[1:] or [1], "names": (names or {}).get(name)}
        for name, values in columns.items()
    }
    info = {"codebase_version": "v3.0", "fps": 30, "features": features}
    info["data_path"] = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
    (path / "meta/info.json").write_text(json.dumps(info))
    return path


def stored(path):
    """A LeRobot dataset's columns, with each row's task as its text."""
    columns = {name: np.array(values) for name, values in pq.read_table(path / "data").to_pydict().items()}
    tasks = pq.read_table(path / "meta/tasks.parquet")
    texts = dict(zip(*(column.to_pylist() for column in tasks.columns), strict=True))
    return columns | {"task_index": np.array([texts[index] for index in columns["task_index"]])}


def joint_bag(path, topics):
    """`topics` has, for each, the joints' positions by name. Each joint's effort is ten times its position."""
    kind = "sensor_msgs/msg/JointState"
    with Writer(path, version=9) as bag:
        for topic, joints in topics.items():
            connection = bag.add_connection(topic, kind, typestore=TYPES)
            for row, position in enumerate(np.column_stack(list(joints.values())).astype(float)):
                ns = 10**9 + row * 20_000_000
                stamp = TYPES.types["builtin_interfaces/msg/Time"](*divmod(ns, 10**9))
                header = TYPES.types["std_msgs/msg/Header"](stamp, "")
                message = TYPES.types[kind](header, list(joints), position, np.zeros(0), 10 * position)
                bag.write(connection, ns, TYPES.serialize_cdr(message, kind))
    return path
