from cohortfit.cli import main

main()
