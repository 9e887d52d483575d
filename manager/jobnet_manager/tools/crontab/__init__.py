"""From crontabs to jobnet files, one for each line that runs a command. The model is Debian's cron, 3.0pl1.

`reading` takes a crontab apart as cron does, `jobnets` makes an `Entry` of each line, and `importer` runs both.
"""
