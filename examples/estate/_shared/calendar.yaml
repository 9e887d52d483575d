holidays: JP
closed: [weekend, 12-31, 01-02, 01-03]
