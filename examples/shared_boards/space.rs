//! The geometry of a board. Nothing here touches the database.
//!
//! | Part | Size |
//! |---|---|
//! | zone | 16 x 16 x 16 units, each solid or empty |
//! | sub-sector | 2 x 2 x 2 zones: what an edit stores |
//! | sector | 8 x 8 x 8 zones, so 64 sub-sectors: what has a history |
//! | region | every 32nd sector, in a pattern of 4 x 4 x 2 that repeats |

use charybdis_core::prelude::*;

const ZONE_EDGE: i32 = 16;
pub const SUB_SECTOR_EDGE: i32 = 2 * ZONE_EDGE;
pub const SECTOR_EDGE: i32 = 8 * ZONE_EDGE;
pub const REGIONS: u8 = 32;

const ZONE_BYTES: usize = ZONE_EDGE.pow(3) as usize / 8;

/// The eight zones of a sub-sector, one after the other, with a bit for each unit.
pub type Zones = [u8; 8 * ZONE_BYTES];
pub const EMPTY: Zones = [0; _];

/// The position of one unit. Coordinates may be negative.
#[derive(Debug, Clone, Copy)]
pub struct Point(pub [i32; 3]);

#[derive(Udt, Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sector {
    x: i32,
    y: i32,
    z: i32,
}

impl Point {
    pub fn sector(self) -> Sector {
        let [x, y, z] = self.0.map(|along| along.div_euclid(SECTOR_EDGE));
        Sector { x, y, z }
    }

    /// Which of its sector's 64 sub-sectors it is in.
    pub fn sub_sector(self) -> u8 {
        self.index(SUB_SECTOR_EDGE, SECTOR_EDGE) as u8
    }

    pub fn is_solid(self, zones: &Zones) -> bool {
        zones[self.bit() / 8] & 1 << (self.bit() % 8) != 0
    }

    pub fn fill(self, zones: &mut Zones) {
        zones[self.bit() / 8] |= 1 << (self.bit() % 8);
    }

    fn bit(self) -> usize {
        self.index(ZONE_EDGE, SUB_SECTOR_EDGE) * ZONE_BYTES * 8 + self.index(1, ZONE_EDGE)
    }

    /// Numbers the cubes of edge `inner` in a cube of edge `outer`, and gives the one that has this point.
    fn index(self, inner: i32, outer: i32) -> usize {
        self.0.iter().fold(0, |index, along| index * (outer / inner) + along.rem_euclid(outer) / inner) as usize
    }
}

impl Sector {
    /// Neighbouring sectors are in different regions, so that a crowd in one place spreads its load.
    fn region(self) -> u8 {
        (self.x.rem_euclid(4) + 4 * self.y.rem_euclid(4) + 16 * self.z.rem_euclid(2)) as u8
    }

    /// The bucket of this sector on every board that descends from `root`.
    ///
    /// Every board is busiest around its centre. The root's low bits turn the ring of buckets, so that unrelated boards
    /// have their centres in different ones, while a copy has each region in the same bucket as its origin.
    pub fn bucket(self, root: Uuid) -> u8 {
        self.region().wrapping_add(root.as_u128() as u8) % REGIONS
    }
}

#[test]
fn a_bucket_is_the_region_turned_by_the_roots_low_bits() {
    let sector = Point([-1, SECTOR_EDGE, 0]).sector();
    assert_eq!(sector.region(), 7);
    assert_eq!([0, 1, 25, 255, 256].map(|root| sector.bucket(Uuid::from_u128(root))), [7, 8, 0, 6, 7]);
}

#[test]
fn each_unit_of_a_sub_sector_has_its_own_bit() {
    let (mut zones, edge) = (EMPTY, SUB_SECTOR_EDGE);
    for unit in 0..edge.pow(3) {
        let point = Point([unit % edge - edge, unit / edge % edge, unit / edge / edge]);
        assert!(!point.is_solid(&zones) && point.sub_sector() == 48);
        point.fill(&mut zones);
    }
    assert_eq!(zones, [0xff; _]);
}
