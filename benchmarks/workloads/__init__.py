"""One module per workload, defining WORKLOAD, or per family, defining VARIANTS. Peers are imported lazily."""

import importlib

from common import Workload

COMPUTE = ["lm", "kmeans", "logreg", "blackscholes", "softmax"]
CSV = ["csv-precise", "csv-short", "csv-integers"]
COMMAND = ["command-line", "command-regression"]
SPARSE = [
    "components",
    "sddmm",
    *(
        f"sparse-{job}-{kind}"
        for job in ("pagerank", "dense", "square", "logreg")
        for kind in ("uniform", "skewed")
    ),
]
OCEAN = ["ohc_memory", "ohc_file", "ohc_regions"]
LOOPS = ["jacobi2d", "heat3d"]
MODELS = "linear ridge lasso logistic multinomial poisson svm kmeans pca gaussian counts tree forest"
LEARN = [f"learn-{model}" for model in MODELS.split()]
TRAIN = ["train-mlp", "train-wide", "train-resnet20"]
NAMES = [*COMPUTE, *LEARN, *SPARSE, *OCEAN, *LOOPS, *CSV, "p1", "resnet20", "p2", *TRAIN, "startup", *COMMAND]
# Those with both classes of peer whose ratios the README's chart shows, under these labels.
HEADLINE = {
    "lm": "Linear regression",
    "kmeans": "k-means",
    "logreg": "Logistic regression",
    "blackscholes": "Black-Scholes",
    "softmax": "Softmax",
    "components": "Connected components",
    "sddmm": "Sparse low-rank loss",
    "p1": "CSV through SQL to a model",
    "ohc_memory": "Ocean heat content, in memory",
    "ohc_file": "Ocean heat content, from NetCDF",
    "jacobi2d": "2-D stencil loop",
    "heat3d": "3-D stencil loop",
    "resnet20": "ResNet-20",
}
GROUPS = {
    "all": NAMES,
    "headline": list(HEADLINE),
    "compute": COMPUTE,
    "learn": LEARN,
    "sparse": SPARSE,
    "ocean": OCEAN,
    "loops": LOOPS,
    "train": TRAIN,
    "csv": CSV,
    "command": COMMAND,
}


def find(name: str) -> Workload:
    family, _, variant = name.partition("-")
    module = importlib.import_module(f"workloads.{family}")
    workload: Workload = module.VARIANTS[variant] if variant else module.WORKLOAD
    return workload
