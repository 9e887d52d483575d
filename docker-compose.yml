# A broker, a manager, three hosts and the web page, with one example run: docker compose up
# docs/install.md says how to use it.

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
    redis: {condition: service_healthy}

x-agent: &agent
  <<: *service
  command: jobnet-agent --cluster /etc/jobnet/cluster.yaml --state-dir /var/lib/jobnet
  restart: unless-stopped
  depends_on:
    logins: {condition: service_completed_successfully}

services:
  password:
    <<: *service
    command: sh /etc/jobnet/password.sh
    volumes:
      - admin-login:/run/jobnet
      - redis-data:/var/lib/jobnet
      - ./deploy/compose:/etc/jobnet:ro

  redis:
    <<: *service
    command: redis-server /etc/jobnet/redis.conf
    restart: unless-stopped  # Redis exits while its disk is full, and must be tried until there is space.
    volumes:
      - admin-login:/run/jobnet:ro
      - redis-data:/var/lib/jobnet
      - ./deploy/compose:/etc/jobnet:ro
    healthcheck:
      test: [CMD-SHELL, 'REDISCLI_AUTH=$$(cat /run/jobnet/password) redis-cli ping | grep -q PONG']
      interval: 2s
      retries: 150
    depends_on:
      password: {condition: service_completed_successfully}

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

  manager:
    <<: *admin
    command: jobnet manager --cluster /etc/jobnet/cluster.yaml --state-dir /var/lib/jobnet
    hostname: manager
    volumes:
      - admin-login:/run/jobnet:ro
      - manager-state:/var/lib/jobnet
      - ./deploy/compose:/etc/jobnet:ro
    restart: unless-stopped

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
    depends_on: [manager, gateway, app, finance]

volumes:
  admin-login:
  redis-data:
  manager-state:
  gateway-login:
  gateway-state:
  app-login:
  app-state:
  finance-login:
  finance-state:
