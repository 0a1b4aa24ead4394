"""The cores and memory that this job may use, which on a shared node are not the machine's."""

import os

import psutil


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def free_memory() -> int:
    return psutil.virtual_memory().available
