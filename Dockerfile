# One image for every service in docker-compose.yml, the broker included.
FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install --yes --no-install-recommends redis-server \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /usr/src/jobnet
COPY requirements/runtime.txt requirements/
RUN pip install --no-cache-dir --requirement requirements/runtime.txt
COPY . .
RUN pip install --no-cache-dir --no-deps .

# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --create-home jobnet \
    && install --directory --owner jobnet --group jobnet /var/lib/jobnet /run/jobnet
USER jobnet
WORKDIR /home/jobnet
CMD ["jobnet", "demo"]
