# snakemake --profile profiles/slurm --config dataset=FOLDER
# Each rule works out its own threads, memory, disk and run time. See docs/clusters.md.
executor: slurm
jobs: 200 # at once
cores: 4096 # over all jobs
retries: 2 # each with twice the memory and time
latency-wait: 60 # for a shared file system to show a job's output
slurm-init-seconds-before-status-checks: 2
seconds-between-status-checks: 2

# Where your cluster needs them:
# default-resources:
#   slurm_account: my-project
#   slurm_partition: standard
