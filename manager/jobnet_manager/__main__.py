from jobnet_manager.ui.cli import main

main()
