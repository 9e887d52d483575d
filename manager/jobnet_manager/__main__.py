from jobnet_manager.cli import main

main()
