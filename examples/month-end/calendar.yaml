# Japan's public holidays, weekends, and the banks' New Year break.
holidays: JP
closed: [sat, sun, 12-31, 01-02, 01-03]
