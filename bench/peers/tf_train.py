"""The reference job (see ddp.py) in one TensorFlow process. usage: tf_train.py THREADS {graph|xla}"""

import gzip
import json
import os
import resource
import sys
import time

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
import numpy as np  # noqa: E402
import numpy.typing as npt  # noqa: E402
import tensorflow as tf  # noqa: E402

threads, mode = int(sys.argv[1]), sys.argv[2]
tf.config.threading.set_intra_op_parallelism_threads(threads)
tf.config.threading.set_inter_op_parallelism_threads(threads)


def idx(name: str, header: int) -> npt.NDArray[np.uint8]:
    with gzip.open(f"/usr/share/datasets/fashion-mnist/train-{name}-ubyte.gz") as file:
        return np.frombuffer(file.read(), np.uint8, offset=header)


x = tf.constant(idx("images-idx3", 16).reshape(-1, 784) / np.float32(255))
y = tf.constant(idx("labels-idx1", 8).astype(np.int32))
dense = tf.keras.layers.Dense
net = tf.keras.Sequential([tf.keras.Input((784,)), dense(512, "relu"), dense(512, "relu"), dense(10)])
optimizer = tf.keras.optimizers.Adam(1e-3)
optimizer.build(net.trainable_variables)


@tf.function(jit_compile=mode == "xla")
def update(images: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, net(images)))
    optimizer.apply(tape.gradient(loss, net.trainable_variables))
    return loss


@tf.function
def step(rows: npt.NDArray[np.int64]) -> tf.Tensor:
    return update(tf.gather(x, rows), tf.gather(y, rows))


rng, steps = np.random.default_rng(0), 585
for done in range(steps):
    if done == 20:
        start = time.perf_counter()
    loss = step(rng.integers(0, len(y), 512))
float(loss)
print(json.dumps({
    "threads": threads,
    "mode": mode,
    "samples_per_s": round((steps - 20) * 512 / (time.perf_counter() - start)),
    "peak_rss_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
}))
