from jobnet_agent.cli import main

main()
