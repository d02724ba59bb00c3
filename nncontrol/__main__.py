from nncontrol.cli import main

main()
