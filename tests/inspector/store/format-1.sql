BEGIN TRANSACTION;
CREATE TABLE alarms (
        id INTEGER PRIMARY KEY, key TEXT NOT NULL, priority TEXT NOT NULL, text TEXT NOT NULL, raised_at REAL NOT NULL,
        active INTEGER NOT NULL, acknowledged INTEGER NOT NULL, shelved_until REAL, count INTEGER NOT NULL,
        defect INTEGER
    );
INSERT INTO "alarms" VALUES(1,'spot C','medium','spot, cyan: look at the web',1000000000.2,1,0,NULL,1,1);
INSERT INTO "alarms" VALUES(2,'coverage','high','web went uninspected (deadline): hold that length',1.00000000030000007155e+09,1,0,NULL,1,NULL);
INSERT INTO "alarms" VALUES(3,'nozzle 2','medium','magenta, nozzle at x 10.0 mm: purge the head',1.00000000040000009532e+09,1,0,NULL,1,2);
CREATE TABLE audit (
        id INTEGER PRIMARY KEY, time REAL NOT NULL, who TEXT NOT NULL, what TEXT NOT NULL, detail TEXT NOT NULL
    );
INSERT INTO "audit" VALUES(1,1000000000.0,'line','started','');
INSERT INTO "audit" VALUES(2,1000000000.0,'test','start_roll','{"name":"A-17"}');
CREATE TABLE crops (
        defect INTEGER PRIMARY KEY, time REAL NOT NULL,
        x_px INTEGER NOT NULL, y_px INTEGER NOT NULL, width_px INTEGER NOT NULL, height_px INTEGER NOT NULL,
        png BLOB NOT NULL
    );
INSERT INTO "crops" VALUES(1,1000000000.1,10,10,5,5,X'706E67');
CREATE TABLE crops_size (bytes INTEGER NOT NULL);
INSERT INTO "crops_size" VALUES(3);
CREATE TABLE defects (
        id INTEGER PRIMARY KEY, time REAL NOT NULL,
        x_px INTEGER NOT NULL, y_px INTEGER NOT NULL, width_px INTEGER NOT NULL, height_px INTEGER NOT NULL,
        kind TEXT NOT NULL, ink TEXT, score REAL NOT NULL, contrast REAL, severity TEXT NOT NULL,
        design_x_mm REAL, head INTEGER, nozzle INTEGER, recurs_mm REAL, absorbed_by INTEGER
    );
INSERT INTO "defects" VALUES(1,0.0,10,10,5,5,'spot','C',3.0,NULL,'major',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "defects" VALUES(2,0.0,100,994,2,512,'nozzle','M',5.0,NULL,'critical',10.0,NULL,NULL,NULL,NULL);
CREATE TABLE events (
        id INTEGER PRIMARY KEY, start INTEGER NOT NULL, sequence INTEGER NOT NULL, event TEXT NOT NULL,
        UNIQUE (start, sequence)
    );
INSERT INTO "events" VALUES(1,1,0,'{"version":1,"start":1,"sequence":0,"time":0.0,"type":"defect","id":1,"opened":true,"absorbed_ids":[],"box_px":[10,10,5,5],"box_mm":[1.0,1.0,0.5,0.5],"ink":"C","kind":"spot","score":3.0,"contrast":null,"severity":"major","design_x_mm":null,"head":null,"nozzle":null,"recurs_mm":null,"roll":2}');
INSERT INTO "events" VALUES(2,1,1,'{"version":1,"start":1,"sequence":1,"time":0.0,"type":"result","id":1,"source":"defect","action":"mark","from_counts":1000,"to_counts":1500,"box_mm":[1.0,1.0,0.5,0.5],"late":false,"watch_only":false,"roll":2,"defect":1,"kind":"spot","ink":"C","severity":"major","cause":null}');
INSERT INTO "events" VALUES(3,1,2,'{"version":1,"start":1,"sequence":2,"time":0.0,"type":"roll","id":2,"name":"A-17","ended":false,"from_mm":0.0,"to_mm":50.0,"area_m2":{"good":0.0025,"defective":0.0025,"uninspected":0.0}}');
INSERT INTO "events" VALUES(4,1,3,'{"version":1,"start":1,"sequence":3,"time":0.0,"type":"alarm","id":1,"key":"spot C","priority":"medium","text":"spot, cyan: look at the web","raised_at":1000000000.2,"active":true,"acknowledged":false,"shelved_until":null,"count":1,"defect":1}');
INSERT INTO "events" VALUES(5,1,4,'{"version":1,"start":1,"sequence":4,"time":0.0,"type":"uninspected","camera":"left","cause":"deadline","box_px":[0,500,500,500],"box_mm":[0.0,50.0,50.0,50.0]}');
INSERT INTO "events" VALUES(6,1,5,'{"version":1,"start":1,"sequence":5,"time":0.0,"type":"result","id":2,"source":"uninspected","action":"mark","from_counts":50000,"to_counts":100000,"box_mm":[0.0,50.0,50.0,50.0],"late":false,"watch_only":false,"roll":2,"defect":null,"kind":null,"ink":null,"severity":null,"cause":"deadline"}');
INSERT INTO "events" VALUES(7,1,6,'{"version":1,"start":1,"sequence":6,"time":0.0,"type":"alarm","id":2,"key":"coverage","priority":"high","text":"web went uninspected (deadline): hold that length","raised_at":1000000000.3000001,"active":true,"acknowledged":false,"shelved_until":null,"count":1,"defect":null}');
INSERT INTO "events" VALUES(8,1,7,'{"version":1,"start":1,"sequence":7,"time":0.0,"type":"defect","id":2,"opened":true,"absorbed_ids":[],"box_px":[100,994,2,512],"box_mm":[10.0,99.4,0.2,51.2],"ink":"M","kind":"nozzle","score":5.0,"contrast":null,"severity":"critical","design_x_mm":10.0,"head":null,"nozzle":null,"recurs_mm":null,"roll":2}');
INSERT INTO "events" VALUES(9,1,8,'{"version":1,"start":1,"sequence":8,"time":0.0,"type":"result","id":3,"source":"defect","action":"mark","from_counts":99400,"to_counts":150600,"box_mm":[10.0,99.4,0.2,51.2],"late":false,"watch_only":false,"roll":2,"defect":2,"kind":"nozzle","ink":"M","severity":"critical","cause":null}');
INSERT INTO "events" VALUES(10,1,9,'{"version":1,"start":1,"sequence":9,"time":0.0,"type":"alarm","id":3,"key":"nozzle 2","priority":"medium","text":"magenta, nozzle at x 10.0 mm: purge the head","raised_at":1000000000.4000001,"active":true,"acknowledged":false,"shelved_until":null,"count":1,"defect":2}');
CREATE TABLE gaps (
        roll INTEGER NOT NULL, camera TEXT NOT NULL, cause TEXT NOT NULL,
        x_px INTEGER NOT NULL, width_px INTEGER NOT NULL, top_px INTEGER NOT NULL, bottom_px INTEGER NOT NULL
    );
INSERT INTO "gaps" VALUES(2,'left','deadline',0,500,500,1000);
CREATE TABLE reserve (id INTEGER PRIMARY KEY, filler BLOB NOT NULL);
CREATE TABLE results (id INTEGER PRIMARY KEY, roll INTEGER NOT NULL, defect INTEGER, event TEXT NOT NULL);
INSERT INTO "results" VALUES(1,2,1,'{"version":1,"start":1,"sequence":1,"time":0.0,"type":"result","id":1,"source":"defect","action":"mark","from_counts":1000,"to_counts":1500,"box_mm":[1.0,1.0,0.5,0.5],"late":false,"watch_only":false,"roll":2,"defect":1,"kind":"spot","ink":"C","severity":"major","cause":null}');
INSERT INTO "results" VALUES(2,2,NULL,'{"version":1,"start":1,"sequence":5,"time":0.0,"type":"result","id":2,"source":"uninspected","action":"mark","from_counts":50000,"to_counts":100000,"box_mm":[0.0,50.0,50.0,50.0],"late":false,"watch_only":false,"roll":2,"defect":null,"kind":null,"ink":null,"severity":null,"cause":"deadline"}');
INSERT INTO "results" VALUES(3,2,2,'{"version":1,"start":1,"sequence":8,"time":0.0,"type":"result","id":3,"source":"defect","action":"mark","from_counts":99400,"to_counts":150600,"box_mm":[10.0,99.4,0.2,51.2],"late":false,"watch_only":false,"roll":2,"defect":2,"kind":"nozzle","ink":"M","severity":"critical","cause":null}');
CREATE TABLE roll_defects (
        roll INTEGER NOT NULL, defect INTEGER NOT NULL, PRIMARY KEY (roll, defect)
    ) WITHOUT ROWID;
INSERT INTO "roll_defects" VALUES(2,1);
INSERT INTO "roll_defects" VALUES(2,2);
CREATE TABLE roll_jobs (
        roll INTEGER NOT NULL, top_px INTEGER NOT NULL, job INTEGER NOT NULL, recipe TEXT NOT NULL,
        PRIMARY KEY (roll, top_px)
    ) WITHOUT ROWID;
INSERT INTO "roll_jobs" VALUES(2,0,1,'c2711b7cc1a15051eef3f808cdf84191563360a7674603443ed131e1601616cd');
CREATE TABLE rolls (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL, started_at REAL NOT NULL, ended_at REAL,
        mm_per_px REAL NOT NULL, width_px INTEGER NOT NULL, top_px INTEGER NOT NULL, cleared_px INTEGER NOT NULL,
        good_m2 REAL NOT NULL, defective_m2 REAL NOT NULL, uninspected_m2 REAL NOT NULL
    );
INSERT INTO "rolls" VALUES(2,'A-17',1000000000.1,NULL,0.1,1000,0,1500,7.5000000000000005898e-03,0.005,0.0025);
CREATE TABLE state (name TEXT PRIMARY KEY, content TEXT NOT NULL);
INSERT INTO "state" VALUES('line','{"plan":{"jobs":{"changes":[[-4503599627370496,[1,"c2711b7cc1a15051eef3f808cdf84191563360a7674603443ed131e1601616cd"]]]},"rolls":{"changes":[[-4503599627370496,[2,"A-17"]]]},"setups":{"changes":[[-4503599627370496,false]]},"last_roll":2},"um_per_px":100.0,"ledger":{"origin":0,"lanes":{"left":{"left":0,"right":500,"captured_px":[0,0,500,2000],"front":2000,"pending":[[[1,3],[[0,1500,500,500],[[0,1500,500,500]],1000000000.3000001,1500,1494.0]]]},"right":{"left":500,"right":1000,"captured_px":[500,0,500,1500],"front":1500,"pending":[]}}},"cameras":{"left":{"senders":{"1":{"next_sequence":7,"misplaced":[0,0],"in_place":true}},"dirt":[{"box_px":[10,16,5,5],"frame_y_px":-6.0,"sightings":1}]},"right":{"senders":{"1":{"next_sequence":6,"misplaced":[0,0],"in_place":true}},"dirt":[]}},"rolls":{"2":{"name":"A-17","started_at":1000000000.1,"top_px":0,"bottom_px":1500,"mm_per_px":0.1,"width_px":1000,"area_px":{"good":750000,"defective":500000,"uninspected":250000},"jobs":[[0,[1,"c2711b7cc1a15051eef3f808cdf84191563360a7674603443ed131e1601616cd"]]]}},"marks":{"counter":{"offset":0.0,"counts_per_mm":null},"last_result":3,"acknowledged":3,"late":false,"overrun":false,"stop_requested":false,"watch_only":false,"protecting":false,"runs":[{"id":2,"kind":"nozzle","ink":"M","x_mm":10.1,"top_px":994,"bottom_px":1506}]},"print_faults":{"faults":{"spot C":{"text":"spot, cyan: look at the web","priority":"medium","end_mm":1.5,"defects":1,"defect":1},"nozzle 2":{"text":"magenta, nozzle at x 10.0 mm: purge the head","priority":"medium","end_mm":150.60000000000002,"defects":1,"defect":2}},"raised_at":[1000000000.1,1000000000.3000001]},"next_job":null,"origins":0,"last_defect":2,"last_alarm":3,"command_number":0,"command_error":0}');
CREATE INDEX rolls_by_name ON rolls (name);
CREATE INDEX rolls_of_a_defect ON roll_defects (defect);
CREATE TRIGGER crop_added AFTER INSERT ON crops BEGIN UPDATE crops_size SET bytes = bytes + length(new.png); END;
CREATE TRIGGER crop_dropped AFTER DELETE ON crops BEGIN UPDATE crops_size SET bytes = bytes - length(old.png); END;
CREATE INDEX gaps_by_end ON gaps (roll, bottom_px);
CREATE INDEX results_by_defect ON results (defect);
CREATE INDEX results_by_roll ON results (roll);
COMMIT;
PRAGMA application_id = 1231975280;
PRAGMA user_version = 1;
