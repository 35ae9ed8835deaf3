# What both jobs share.
seed: 0  # fixes every random choice
device: cpu  # or cuda
threads: 1  # more can be faster, but round differently

hydra:
  run:
    dir: outputs/${hydra.job.name}/${stamp:}
  sweep:
    dir: outputs/${hydra.job.name}/${stamp:}
    subdir: ${job_folder:${hydra.job.name},${hydra.overrides.task}}
  # A job writes its own config once it owns the folder: Hydra would overwrite another run's.
  output_subdir: null
  job_logging:
    root: null
    handlers: null
  hydra_logging:
    handlers:
      console:
        stream: ext://sys.stderr
    formatters:
      simple:
        format: "%(message)s"
    root:
      level: WARNING
    loggers:  # which announce each job of a sweep
      hydra: {level: INFO}
      hydra_plugins: {level: INFO}
