# docker-compose.yml with a broker of three nodes and three sentinels, and two managers:
#   docker compose -f docker-compose.sentinel.yml up
# docs/sentinel.md says how to use it.

x-service: &service
  build: .
  init: true
  environment:
    JOBNET_BROKER_FILE: /run/jobnet/broker.url

# With the broker's own password. No job runs in such a container.
x-admin: &admin
  <<: *service
  volumes:
    - admin-login:/run/jobnet:ro
    - ./deploy/compose:/etc/jobnet:ro
  depends_on:
    sentinel1: {condition: service_healthy}
    sentinel2: {condition: service_healthy}
    sentinel3: {condition: service_healthy}

x-node: &node
  <<: *service
  command: sh /etc/jobnet/sentinel.sh node
  restart: unless-stopped
  healthcheck:
    test:
      - CMD-SHELL
      - REDISCLI_AUTH=$$(cat /run/jobnet/password) redis-cli role | grep -qx -e master -e connected
    interval: 2s
    retries: 150
  depends_on:
    password: {condition: service_completed_successfully}

x-sentinel: &sentinel
  <<: *service
  command: sh /etc/jobnet/sentinel.sh sentinel
  restart: unless-stopped
  healthcheck:
    test:
      - CMD-SHELL
      - REDISCLI_AUTH=$$(cat /run/jobnet/password) redis-cli -p 26379 info sentinel | grep -q slaves=2
    interval: 2s
    retries: 150
  depends_on:
    redis1: {condition: service_healthy}
    redis2: {condition: service_healthy}
    redis3: {condition: service_healthy}

x-manager: &manager
  <<: *admin
  command: jobnet manager --cluster /etc/jobnet/cluster.yaml --state-dir /var/lib/jobnet
  # On one machine, managers can share the default archive. On several they need PostgreSQL: see docs/archive.md.
  volumes:
    - admin-login:/run/jobnet:ro
    - manager-state:/var/lib/jobnet
    - ./deploy/compose:/etc/jobnet:ro
  restart: unless-stopped

x-agent: &agent
  <<: *service
  command: jobnet-agent --cluster /etc/jobnet/cluster.yaml --state-dir /var/lib/jobnet
  restart: unless-stopped
  depends_on:
    logins: {condition: service_completed_successfully}

services:
  password:
    <<: *service
    command: sh /etc/jobnet/sentinel.sh password
    volumes:
      - admin-login:/run/jobnet
      - ./deploy/compose:/etc/jobnet:ro

  redis1:
    <<: *node
    hostname: redis1
    networks: {default: {ipv4_address: 172.29.63.11}}
    volumes:
      - admin-login:/run/jobnet:ro
      - redis1-data:/var/lib/jobnet
      - ./deploy/compose:/etc/jobnet:ro

  redis2:
    <<: *node
    hostname: redis2
    networks: {default: {ipv4_address: 172.29.63.12}}
    volumes:
      - admin-login:/run/jobnet:ro
      - redis2-data:/var/lib/jobnet
      - ./deploy/compose:/etc/jobnet:ro

  redis3:
    <<: *node
    hostname: redis3
    networks: {default: {ipv4_address: 172.29.63.13}}
    volumes:
      - admin-login:/run/jobnet:ro
      - redis3-data:/var/lib/jobnet
      - ./deploy/compose:/etc/jobnet:ro

  sentinel1:
    <<: *sentinel
    hostname: sentinel1
    networks: {default: {ipv4_address: 172.29.63.21}}
    volumes:
      - admin-login:/run/jobnet:ro
      - sentinel1-data:/var/lib/jobnet
      - ./deploy/compose:/etc/jobnet:ro

  sentinel2:
    <<: *sentinel
    hostname: sentinel2
    networks: {default: {ipv4_address: 172.29.63.22}}
    volumes:
      - admin-login:/run/jobnet:ro
      - sentinel2-data:/var/lib/jobnet
      - ./deploy/compose:/etc/jobnet:ro

  sentinel3:
    <<: *sentinel
    hostname: sentinel3
    networks: {default: {ipv4_address: 172.29.63.23}}
    volumes:
      - admin-login:/run/jobnet:ro
      - sentinel3-data:/var/lib/jobnet
      - ./deploy/compose:/etc/jobnet:ro

  logins:
    <<: *admin
    command: sh /etc/jobnet/logins.sh gateway app finance
    user: root
    volumes:
      - admin-login:/run/jobnet:ro
      - gateway-login:/run/logins/gateway
      - app-login:/run/logins/app
      - finance-login:/run/logins/finance
      - ./deploy/compose:/etc/jobnet:ro

  manager1:
    <<: *manager
    hostname: manager1

  manager2:
    <<: *manager
    hostname: manager2

  web:
    <<: *admin
    command: jobnet web --listen 0.0.0.0:8080
    ports: ["127.0.0.1:8080:8080"]
    restart: unless-stopped

  gateway:
    <<: *agent
    hostname: gateway
    volumes:
      - gateway-login:/run/jobnet:ro
      - gateway-state:/var/lib/jobnet
      - ./deploy/compose:/etc/jobnet:ro

  app:
    <<: *agent
    hostname: app
    volumes:
      - app-login:/run/jobnet:ro
      - app-state:/var/lib/jobnet
      - ./deploy/compose:/etc/jobnet:ro

  finance:
    <<: *agent
    hostname: finance
    volumes:
      - finance-login:/run/jobnet:ro
      - finance-state:/var/lib/jobnet
      - ./deploy/compose:/etc/jobnet:ro

  example:
    <<: *admin
    command: >-
      sh -c 'until jobnet hosts | grep -c online | grep -qx 3; do sleep 1; done;
      exec jobnet submit /etc/jobnet/example.yaml --wait'
    depends_on: [manager1, manager2, gateway, app, finance]

# Sentinels remember addresses, so those of the nodes and the sentinels are fixed.
networks:
  default:
    ipam:
      config: [{subnet: 172.29.63.0/24, ip_range: 172.29.63.128/25}]

volumes:
  admin-login:
  manager-state:
  redis1-data:
  redis2-data:
  redis3-data:
  sentinel1-data:
  sentinel2-data:
  sentinel3-data:
  gateway-login:
  gateway-state:
  app-login:
  app-state:
  finance-login:
  finance-state:
