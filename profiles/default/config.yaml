# Snakemake loads this profile by itself.
scheduler: greedy # the default starts a solver for every round of jobs
keep-going: true
rerun-incomplete: true # a killed run resumes with the same command
nolock: true # swarmseg locks the results folder itself, with a lock that ends with its process
quiet: [host] # or the log would repeat the command line, with any token in it
