from swarmseg.papers.jobs import minutes_for, with_papers


rule papers:
    """The experiments of the five source papers, with a verdict on each claim."""
    input:
        session.outputs_on_demand("claims", with_papers),


rule experiment:
    """Fit, time and score every run of one experiment."""
    input:
        session.needs("experiment"),
    output:
        done_file("experiment", "{job}"),
    log:
        log_file("experiment", "{job}"),
    threads: session.threads("experiment")
    resources:
        mem_mb=session.resources("experiment")["mem_mb"],
        runtime=lambda wildcards, attempt: attempt * minutes_for(session.plan, wildcards.job),
    params:
        key=session.key("experiment"),
    conda:
        "../../envs/swarmseg.yaml"
    shell:
        "{STAGE} experiment {wildcards.job} --threads {threads}"


rule claims:
    """Judge the claims, and write the tables, the figures and the page."""
    input:
        session.needs("claims"),
    output:
        done_file("claims", WHOLE_DATASET),
    log:
        log_file("claims", WHOLE_DATASET),
    localrule: True
    params:
        key=session.key("claims"),
    conda:
        "../../envs/swarmseg.yaml"
    shell:
        "{STAGE} claims {WHOLE_DATASET}"
