from cbd.cli import main

raise SystemExit(main())
