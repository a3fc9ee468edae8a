"""The ``skdpp`` command. A job's module is imported only when it is run."""
