"""The benchmark's graph for Airflow: chains of tasks that do nothing."""

import os

from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG, chain


def nothing() -> None:
    pass


with DAG("chains", schedule=None):
    for row in range(int(os.environ["CHAINS"])):
        chain(*(PythonOperator(task_id=f"t{row}_{i}", python_callable=nothing) for i in range(int(os.environ["LENGTH"]))))
