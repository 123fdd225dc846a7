from cohortlab.cli import main

raise SystemExit(main())
